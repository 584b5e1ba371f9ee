package espelho.commit;

import espelho.commit.resume.TargetState;
import espelho.commit.store.BlockedRows;
import espelho.commit.store.ClaimStore;
import espelho.commit.store.CommitRecord;
import espelho.commit.store.ServerPosition;
import espelho.commit.store.TableIdentity;
import espelho.model.Batch;
import espelho.model.LoadPlan;
import espelho.model.SourceEvent;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * The database that a committer writes to. One thread calls it, except for {@link #abort()}.
 *
 * <p>Tables are named by their source names. Every failure is an {@link
 * espelho.model.EspelhoException}, and leaves no transaction open. Nothing is retried here: after a
 * transient failure the caller calls {@link #release()} and {@link #acquire} and repeats the step.
 */
public interface CommitTarget {

  /** What a write did to one table; {@code ignored} are load rows whose key was already there. */
  record Written(long loaded, long ignored, long upserted, long deleted) {
    public static final Written NOTHING = new Written(0, 0, 0, 0);

    public Written plus(Written other) {
      return new Written(
          loaded + other.loaded,
          ignored + other.ignored,
          upserted + other.upserted,
          deleted + other.deleted);
    }
  }

  /**
   * What a write did.
   *
   * @param blocked all the rows that wait afterwards, including those that waited before
   */
  record Outcome(Map<TableName, Written> written, Map<TableName, List<BlockedRows>> blocked) {}

  /** Makes the commit record that goes with an outcome; none where no record is kept. */
  interface Recorder {

    Optional<CommitRecord> recordFor(Outcome outcome);
  }

  /**
   * Connects, and locks every mapped table against other copies. While any connection made under
   * these locks lives, nobody else can acquire them. Fails as SUPERSEDED if another owner has them.
   *
   * @param owner names this job; sessions that the same owner left behind are ended first
   */
  void acquire(String owner);

  /**
   * Where the server is now, at or past every commit made so far. It also proves the locks held.
   */
  ServerPosition position();

  /** All that it says of itself. Like {@link #position}, it proves the locks held. */
  default TargetState inspect() {
    return TargetState.of(position());
  }

  /** The mapped tables as they are now, by their names in the target. */
  default Map<TableName, TableIdentity> identities() {
    return Map.of();
  }

  /** Where it keeps claims, once it has made what it needs for them and for the commit record. */
  default Optional<ClaimStore> prepareClaims() {
    return Optional.empty();
  }

  /**
   * Stores the commit record whatever was there, and so turns away the writers of other epochs.
   * This and {@link #record} are called only if {@link #inspect} says that a record is kept.
   */
  default void fence(CommitRecord record) {}

  /** Stores the next commit record. Fails as transient if the stored one is of another epoch. */
  default void record(CommitRecord record) {}

  /** Empties the tables in one statement, and commits. */
  void truncate(Collection<TableName> tables);

  /** Makes an empty table beside a mapped one, in place of any made before, and commits. */
  void prepareAside(TableName table);

  /** Until the next call or acquisition, rows for exactly these tables go beside them. */
  void writeAside(Set<TableName> tables);

  /** Makes the tables equal to those beside them, in one transaction. It can be repeated. */
  void publish(Map<TableName, LoadPlan> tables);

  /** Whether the table that was made beside this one is still there. */
  default boolean hasAside(TableName table) {
    return true;
  }

  /** Drops what is beside these tables, if anything is. */
  default void dropAside(Set<TableName> tables) {}

  /**
   * Writes LOAD batches over several connections, committing each alone. No key repeats in them.
   */
  Outcome load(List<Batch> batches, BlockedRowWait wait);

  /**
   * Applies the steps in order, and stores the commit record, in one transaction. A step is one
   * checkpoint's batches, in any order: they are applied in the order of their kinds. No key
   * repeats within one kind. Blocked rows are tried again if their table changes, or if they are
   * overdue.
   *
   * @param recorder is asked last for the outcome that is committed
   */
  Outcome apply(List<List<Batch>> steps, BlockedRowWait wait, Recorder recorder);

  /** Adds those of the columns that the tables lack, and returns all that each one has now. */
  Map<TableName, List<TargetColumn>> columnsAfterAdding(
      Map<TableName, Set<SourceEvent.NewColumn>> wanted);

  /** How many refused records the target keeps, and still lacks. */
  default long openDeadLetters() {
    return 0;
  }

  /** Closes every connection, which gives up the locks. */
  void release();

  /** From any thread: makes the call in progress, and every later one, fail at once. */
  void abort();
}
