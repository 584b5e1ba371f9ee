package espelho.progress;

import espelho.commit.store.LoadState;
import espelho.commit.store.MarkerTableEntry;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.TablePhase;
import espelho.model.WriteCounts;
import espelho.report.PluralFormat;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** Formats phases, counts and times in the same way wherever progress is shown. */
public final class ProgressFormat {

  private ProgressFormat() {}

  /** As in "loading 42%" or "streaming". */
  public static String phase(ReplicaState replica, MarkerTableEntry table) {
    LoadState load = table.load();
    if (load.backfilling() || load.phase() != TablePhase.LOADING || load.estimatedRows() == 0) {
      return phaseName(replica, table);
    }
    return "loading " + Math.min(99, 100 * table.written().loaded() / load.estimatedRows()) + "%";
  }

  /** The phase without its progress. */
  public static String phaseName(ReplicaState replica, MarkerTableEntry table) {
    if (isPublishing(table)) {
      return "publishing";
    }
    if (table.load().backfilling()) {
      return "backfilling";
    }
    return replica.isIndexing(table) ? "indexing" : table.load().phase().label();
  }

  /** As in "3 indexes to build". Empty if no index has been dropped for a load. */
  public static Optional<String> missingIndexes(ReplicaState replica) {
    int missing = replica.stats().missingIndexes().values().stream().mapToInt(List::size).sum();
    return missing == 0
        ? Optional.empty()
        : Optional.of(PluralFormat.count(missing, "index", "indexes") + " to build");
  }

  /** A staged load has caught up, but only in its staging table. */
  static boolean isPublishing(MarkerTableEntry table) {
    return table.stage() == MarkerTableEntry.Stage.PUBLISHING;
  }

  static boolean isStreaming(MarkerTableEntry table) {
    return table.load().phase() == TablePhase.STREAMING && !isPublishing(table);
  }

  /** As in "2 of 3 tables streaming; 1,200 loaded, 5 upserted, 0 deleted". */
  public static String totals(ReplicaState replica) {
    Collection<MarkerTableEntry> tables = replica.tables().values();
    long streaming =
        tables.stream().filter(table -> isStreaming(table) && !replica.isIndexing(table)).count();
    WriteCounts rows =
        tables.stream()
            .map(MarkerTableEntry::written)
            .reduce(WriteCounts.NOTHING, WriteCounts::plus);
    return "%s of %s streaming; %s"
            .formatted(streaming, PluralFormat.count(tables.size(), "table"), counts(rows))
        + missingIndexes(replica).map("; "::concat).orElse("");
  }

  static String counts(WriteCounts rows) {
    return "%s loaded, %s upserted, %s deleted"
        .formatted(number(rows.loaded()), number(rows.upserted()), number(rows.deleted()));
  }

  public static String number(long value) {
    return String.format(Locale.ROOT, "%,d", value);
  }

  /** As in "0.4 s", "12 min" or "5 h". */
  public static String duration(long millis) {
    long minutes = millis / 60_000;
    if (minutes < 2) {
      return String.format(Locale.ROOT, "%.1f s", millis / 1000.0);
    }
    return minutes < 120 ? minutes + " min" : minutes / 60 + " h";
  }

  /** In UTC, to the second. */
  public static String time(long epochMillis) {
    return Instant.ofEpochMilli(epochMillis).truncatedTo(ChronoUnit.SECONDS).toString();
  }
}
