package espelho.commit.target;

import espelho.commit.resume.TargetState;
import espelho.commit.store.BlockedRows;
import espelho.commit.store.ClaimStore;
import espelho.commit.store.CommitRecord;
import espelho.commit.store.TableIdentity;
import espelho.commit.store.TargetWalPosition;
import espelho.model.Batch;
import espelho.model.LoadPlan;
import espelho.model.SourceEvent;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import espelho.model.WriteCounts;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;

/**
 * What the commit protocol needs from every target. A target that can do more also implements any
 * of the nested {@code Supports} interfaces.
 *
 * <p>These rules hold for all of those interfaces. One thread makes every call except {@link
 * #abort()}. Tables are identified by their source names. Every failure is an {@link
 * espelho.model.EspelhoException} and leaves no transaction open. A target never retries: after a
 * transient failure the caller calls {@link #release()} and {@link #acquire}, and repeats the call.
 */
public interface CommitTarget {

  /** A write's result. {@code blocked} includes the rows that were blocked before it. */
  record Outcome(Map<TableName, WriteCounts> written, Map<TableName, List<BlockedRows>> blocked) {}

  /** Receives a write's outcome before the write commits. */
  interface Recorder {
    /** Returns the commit record to store with the write, or empty if the target keeps none. */
    Optional<CommitRecord> recordFor(Outcome outcome);
  }

  /**
   * Connects and locks every mapped table. Nobody else can acquire the locks while a connection
   * made under them is open. Fails as SUPERSEDED if another owner holds them.
   *
   * @param owner identifies this job; sessions that the same owner left behind are ended first
   */
  void acquire(String owner);

  /** The server's position, at or past every commit so far. Fails if the locks have been lost. */
  TargetWalPosition position();

  /** What the resume rules need to know of the target. Fails if the locks have been lost. */
  TargetState inspect();

  /** Writes LOAD batches, in which no key repeats. May use parallel, separate transactions. */
  Outcome load(List<Batch> batches, BlockedRowWaitPolicy wait);

  /**
   * Applies the steps in order, in one transaction. If the user allows several, a failure may leave
   * any of the rows applied, but never the record without all of them. A step is one checkpoint's
   * batches; they are applied in the order of their kinds, and no key repeats within a kind.
   * Blocked rows are retried if their table changes or they are overdue.
   *
   * @param recorder must be called, the last time with the outcome that is committed. A record that
   *     it returns is stored in the same transaction, or the last
   */
  Outcome apply(List<List<Batch>> steps, BlockedRowWaitPolicy wait, Recorder recorder);

  /** Closes every connection, which releases the locks. */
  void release();

  /** Makes the call in progress, and every later one, fail at once. Any thread may call it. */
  void abort();

  /** A target that can write a commit's changes, unseen, while its checkpoint completes. */
  interface SupportsPrewrite {
    /**
     * Does the work of {@link CommitTarget#apply} without committing, so that an {@code apply} of
     * the same steps need only commit. Any other call rolls it back, except for a {@code
     * routeToStaging} that changes nothing. It reports only transient failures, and leaves the
     * others for {@code apply} to meet.
     */
    void prewrite(List<List<Batch>> steps, BlockedRowWaitPolicy wait);
  }

  /** A target whose tables are emptied before their initial load. */
  interface SupportsTruncate {

    /** Empties the tables in one statement, and commits. */
    void truncate(Collection<TableName> tables);
  }

  /** A target that may drop a table's indexes when it truncates it, and then owes them. */
  interface SupportsIndexRebuilds {

    /** The listener runs, on any thread, when {@link #buildIndexes} is worth calling again. */
    void onIndexBuildsEnded(Runnable listener);

    /** The indexes that are owed, by their tables' names in the target. Asks the server nothing. */
    Map<TableName, List<String>> missingIndexes();

    /**
     * Builds owed indexes in the background, while commits go on. It is to be called after each
     * checkpoint, and fails if an index cannot be built. Returns, for each table whose rows may yet
     * change to fit a unique one, since when they have not.
     *
     * @param loaded the tables that have their rows
     * @param overdueMillis conflicts that arose then or earlier will not pass
     */
    Map<TableName, Long> buildIndexes(Set<TableName> loaded, long nowMillis, long overdueMillis);
  }

  /** A target that can load into staging tables while the live tables stay readable. */
  interface SupportsStagedLoads {

    /** Creates an empty staging table for this table, replacing any earlier one, and commits. */
    void createStagingTable(TableName table);

    /** Sends the rows of exactly these tables to staging, until the next call or acquisition. */
    void routeToStaging(Set<TableName> tables);

    /**
     * Does the slow part of {@link #publish} in the background, while commits go on. Returns the
     * tables to publish now; until it returns some, it is to be called again after each commit.
     */
    default Set<TableName> preparePublishing(Map<TableName, LoadPlan> tables) {
      return tables.keySet();
    }

    /** Makes the live tables equal to their staging tables, in one transaction. Idempotent. */
    void publish(Map<TableName, LoadPlan> tables);

    boolean hasStagingTable(TableName table);

    /** Drops the staging tables of these tables, where they exist. */
    void dropStagingTables(Set<TableName> tables);
  }

  /**
   * A target that can store the {@link CommitRecord}. These methods are called only if {@link
   * CommitTarget#inspect} reports that a record is kept.
   */
  interface SupportsCommitRecord {

    /** Stores the record unconditionally, which shuts out the writers of other epochs. */
    void fence(CommitRecord record);

    /** Stores the next revision. Fails as transient if the stored record is of another epoch. */
    void updateRecord(CommitRecord record);
  }

  /** A target with physical tables, which a pipeline claims and others may replace. */
  interface SupportsTableClaims {

    /** Returns the current identity of each mapped table, by its name in the target. */
    Map<TableName, TableIdentity> tableIdentities();

    /** Creates the control tables if necessary, and returns the target's own store of claims. */
    ClaimStore prepareClaims();
  }

  /** A target whose tables can gain columns, and wider ones, while the job runs. */
  interface SupportsNewColumns {

    /** Adds the wanted columns that are missing, and returns all columns of these tables. */
    Map<TableName, List<TargetColumn>> addMissingColumns(
        Map<TableName, Set<SourceEvent.NewColumn>> wanted);

    /**
     * Widens the columns that are still as the source knows them, and commits. Idempotent.
     *
     * @param rewrites is told a table's identity before and after a rewrite, which has yet to
     *     commit
     */
    void widenColumns(
        List<SourceEvent.WiderColumn> wanted, BiConsumer<TableIdentity, TableIdentity> rewrites);
  }

  /** A target that stores rejected rows as dead letters. */
  interface SupportsDeadLetters {

    /** Counts the open dead letters: rejected rows that the target's tables still lack. */
    long countOpenDeadLetters();
  }
}
