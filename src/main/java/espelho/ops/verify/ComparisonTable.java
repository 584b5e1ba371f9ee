package espelho.ops.verify;

import espelho.model.RowKey;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/** One source table, from the moment that its comparison began. */
interface ComparisonTable {
  /** The source's columns that reach the target. */
  List<String> fields();

  /** 0 if nobody knows. */
  long estimatedRows();

  /** How many key ranges it is read in. */
  int parts();

  /** Any number of threads may read at once. */
  void read(int part, Consumer<SourceRow> rows);

  /**
   * Tells each suspect what has happened to its row at the source. The target's rows have just been
   * read again, after {@link ComparisonSource#letReplicaPass}.
   *
   * @throws InconclusiveException if that cannot be known
   */
  void recheck(Map<RowKey, SuspectKey> suspects, SourceRowDigester digests);

  /**
   * Marks the suspects whose rows the job may have written since the recheck. It is called while
   * the job is locked out of the table.
   *
   * @throws InconclusiveException if that cannot be known
   */
  void markOvertaken(Map<RowKey, SuspectKey> suspects);

  /** The target keeps a deleted row, and marks it inactive. */
  boolean deletesSoftly();

  /** The job picks one of the rows that share a key, by a rule that the file gives. */
  default boolean deduplicates() {
    return false;
  }

  /** Why a repair must leave the target's extra rows, if it must. */
  default Optional<String> keepsExtras() {
    return Optional.empty();
  }

  /** Why only the job may write this table's rows, if that is so. Asked after the scan. */
  default Optional<String> unrepairable() {
    return Optional.empty();
  }
}
