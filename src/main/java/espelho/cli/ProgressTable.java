package espelho.cli;

import static espelho.progress.ProgressFormat.number;

import espelho.commit.store.MarkerTableEntry;
import espelho.commit.store.ReplicaState;
import espelho.model.TableName;
import espelho.model.WriteCounts;
import espelho.progress.ProgressFormat;
import espelho.report.PluralFormat;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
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
      tables.sort(
          Map.Entry.comparingByValue(
              Comparator.comparing((MarkerTableEntry table) -> table.load().phase())
                  .thenComparing(table -> !replica.isIndexing(table))));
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
              ProgressFormat.phase(replica, table),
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

  static String summary(ReplicaState replica, long nowMillis) {
    return ProgressFormat.totals(replica)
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
          + ProgressFormat.time(pace.committedAtMillis());
    }
    return pace.lagMillis() < 0 ? "" : "; lag " + ProgressFormat.duration(pace.lagMillis());
  }
}
