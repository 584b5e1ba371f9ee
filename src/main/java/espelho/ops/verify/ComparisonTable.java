package espelho.ops.verify;

import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.catalog.LiteralLossCheck;
import espelho.model.RowKey;
import espelho.query.store.QuarantineReader;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/** One source table, for the duration of its comparison. */
interface ComparisonTable {
  /** The source's columns that reach the target. */
  List<String> fields();

  /** The checks for values that these target columns would silently alter. */
  default List<LiteralLossCheck> lossChecks(List<CatalogTable.Column> columns) {
    return columns.stream().map(LiteralLossCheck::of).flatMap(Optional::stream).toList();
  }

  /** 0 if unknown. */
  long estimatedRows();

  /** The number of key ranges that the table is read in. */
  int rangeCount();

  /** Reads one key range. Any number of threads may call this at once. */
  void read(int part, Consumer<SourceRow> rows);

  /**
   * Updates each suspect with what has happened to its source row since the scan. The target's rows
   * have just been read again, after {@link ComparisonSource#awaitTargetCaughtUp}.
   *
   * @throws InconclusiveException if that cannot be known
   */
  void recheck(Map<RowKey, SuspectKey> suspects, SourceRowDigester digester);

  /** Whether the target keeps the rows that the source has deleted, as {@code append} does. */
  default boolean keepsDeletedRows() {
    return false;
  }

  /**
   * Reads the rows that the target is not expected to have. Call it after {@link #beginRecheck}.
   *
   * @param beyondMark receives those that the next run will read
   * @param outsideWindow receives those that no run reads
   */
  default void readUnloaded(Consumer<SourceRow> beyondMark, Consumer<SourceRow> outsideWindow) {}

  /** Begins a second look at the source. {@link #recheck} includes this. */
  default void beginRecheck() {}

  /**
   * Ends it.
   *
   * @param differs it has confirmed a difference that quarantine does not explain
   * @throws InconclusiveException if what it read cannot be trusted
   */
  default void endRecheck(boolean differs) {}

  /**
   * Flags the suspects whose rows the job may have written since the recheck. A repair calls this
   * last while the job is locked out of the table.
   *
   * @throws InconclusiveException if that cannot be known
   */
  void flagSuperseded(Map<RowKey, SuspectKey> suspects);

  /** Where its runs keep the rows that break a quality rule, if it has such a place. */
  default Optional<QuarantineReader> quarantine() {
    return Optional.empty();
  }

  /** Whether the target keeps deleted rows, flagged as inactive. */
  boolean deletesSoftly();

  /** Whether the job picks one of several source rows with the same key, by a configured order. */
  default boolean deduplicates() {
    return false;
  }

  /** Whether the source rules out that two rows have one key in the target. */
  default boolean hasDistinctKeys() {
    return false;
  }

  /** Why a repair must not delete the target's extra rows, if it must not. */
  default Optional<String> reasonToKeepExtras() {
    return Optional.empty();
  }

  /** Why the table must not be repaired, if it must not. Called after the scan. */
  default Optional<String> reasonNotToRepair() {
    return Optional.empty();
  }
}
