package espelho.cli;

import espelho.commit.store.LoadState;
import espelho.commit.store.MarkerTableEntry;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.TablePhase;
import espelho.model.TableName;
import espelho.model.WriteCounts;
import espelho.report.PluralFormat;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Formats a replica's progress, as the marker records it, for {@link ProgressView}. */
final class ProgressTable {

  /** After this long without a commit, the last commit's lag is too old to show. */
  private static final Duration LAG_MAX_AGE = Duration.ofSeconds(15);

  private ProgressTable() {}

  /** A heading and one line for each table. If there are too many, those in the earliest phases. */
  static List<String> lines(ReplicaState replica, int mostTables) {
    List<Map.Entry<TableName, MarkerTableEntry>> tables =
        new ArrayList<>(replica.tables().entrySet());
    if (tables.size() > mostTables) {
      tables.sort(Comparator.comparing(table -> table.getValue().load().phase()));
      tables = tables.subList(0, mostTables);
    }
    int width =
        tables.stream().mapToInt(table -> table.getKey().toString().length()).max().orElse(0);
    String layout = "%-" + Math.max(width, "TABLE".length()) + "s  %-12s %12s %11s %10s %9s";
    List<String> lines = new ArrayList<>();
    lines.add(layout.formatted("TABLE", "PHASE", "LOADED", "UPSERTED", "DELETED", "IGNORED"));
    for (Map.Entry<TableName, MarkerTableEntry> entry : tables) {
      MarkerTableEntry table = entry.getValue();
      WriteCounts rows = table.written();
      lines.add(
          layout.formatted(
              entry.getKey(),
              phase(table),
              number(rows.loaded()),
              number(rows.upserted()),
              number(rows.deleted()),
              number(table.ignoredRows())));
    }
    if (tables.size() < replica.tables().size()) {
      lines.add("and " + PluralFormat.count(replica.tables().size() - tables.size(), "more table"));
    }
    return lines;
  }

  static String phase(MarkerTableEntry table) {
    LoadState load = table.load();
    if (load.backfilling()) {
      return "backfilling";
    }
    if (load.phase() != TablePhase.LOADING || load.estimatedRows() == 0) {
      return load.phase().label();
    }
    return "loading " + Math.min(99, 100 * table.written().loaded() / load.estimatedRows()) + "%";
  }

  static String summary(ReplicaState replica, long nowMillis) {
    Collection<MarkerTableEntry> tables = replica.tables().values();
    long streaming =
        tables.stream().filter(table -> table.load().phase() == TablePhase.STREAMING).count();
    WriteCounts rows =
        tables.stream()
            .map(MarkerTableEntry::written)
            .reduce(WriteCounts.NOTHING, WriteCounts::plus);
    return "%s of %s streaming; ".formatted(streaming, PluralFormat.count(tables.size(), "table"))
        + "%s loaded, %s upserted, %s deleted"
            .formatted(number(rows.loaded()), number(rows.upserted()), number(rows.deleted()))
        + deadLetters(replica)
        + blockedRows(replica)
        + pace(replica, nowMillis);
  }

  private static String deadLetters(ReplicaState replica) {
    long open = replica.stats().openDeadLetters();
    return open == 0 ? "" : "; INCOMPLETE: " + PluralFormat.count(open, "dead letter") + " open";
  }

  private static String blockedRows(ReplicaState replica) {
    long blocked = replica.blockedRows();
    return blocked == 0
        ? ""
        : (replica.displacedRows() > 0 ? "; INCOMPLETE: " : "; ")
            + PluralFormat.count(blocked, "row")
            + " waiting for a unique value";
  }

  private static String pace(ReplicaState replica, long nowMillis) {
    ReplicaState.CommitStats pace = replica.stats();
    boolean recent = nowMillis - pace.committedAtMillis() < LAG_MAX_AGE.toMillis();
    if (pace.sourceStalled()) {
      return "; the source is STALLED";
    }
    if (!recent && pace.committedAtMillis() > 0) {
      return (replica.progress().isInDoubt()
              ? "; still writing, last commit at "
              : "; nothing new since ")
          + Instant.ofEpochMilli(pace.committedAtMillis()).truncatedTo(ChronoUnit.SECONDS);
    }
    return pace.lagMillis() < 0
        ? ""
        : String.format(Locale.ROOT, "; lag %.1f s", pace.lagMillis() / 1000.0);
  }

  private static String number(long value) {
    return String.format(Locale.ROOT, "%,d", value);
  }
}
