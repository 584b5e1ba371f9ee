package espelho.commit.target;

import espelho.commit.resume.TargetState;
import espelho.commit.store.BlockedRows;
import espelho.commit.store.CommitRecord;
import espelho.commit.store.ServerPosition;
import espelho.model.Batch;
import espelho.model.TableName;
import espelho.model.WriteCounts;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * What the commit protocol needs from every target. A target that can do more also implements any
 * of {@link SupportsTruncate}, {@link SupportsStagedLoads}, {@link SupportsCommitRecord}, {@link
 * SupportsTableClaims}, {@link SupportsNewColumns} and {@link SupportsDeadLetters}.
 *
 * <p>These rules hold for all of those interfaces. One thread makes every call except {@link
 * #abort()}. Tables are identified by their source names. Every failure is an {@link
 * espelho.model.EspelhoException} and leaves no transaction open. A target never retries: after a
 * transient failure the caller calls {@link #release()} and {@link #acquire}, and repeats the call.
 */
public interface CommitTarget {

  /**
   * The result of a write.
   *
   * @param blocked all rows that are blocked after the write, including those blocked before it
   */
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

  /**
   * Returns the server's current position, which is at or past every commit so far. Fails if the
   * locks have been lost.
   */
  ServerPosition position();

  /**
   * Returns what the resume rules need to know of the target. Fails if the locks have been lost.
   */
  TargetState inspect();

  /**
   * Writes LOAD batches, in which no key repeats. They may be written in parallel and committed
   * separately.
   */
  Outcome load(List<Batch> batches, BlockedRowWait wait);

  /**
   * Applies the steps in order, in one transaction. A step is one checkpoint's batches; they are
   * applied in the order of their kinds, and no key repeats within a kind. Blocked rows are retried
   * if their table changes or they are overdue.
   *
   * @param recorder must be called, the last time with the outcome that is committed. A record that
   *     it returns is stored in the same transaction
   */
  Outcome apply(List<List<Batch>> steps, BlockedRowWait wait, Recorder recorder);

  /** Closes every connection, which releases the locks. */
  void release();

  /** Makes the call in progress, and every later one, fail at once. Any thread may call it. */
  void abort();
}
