package espelho.commit;

import espelho.commit.resume.JobSubmission;
import espelho.commit.resume.MarkerRules;
import espelho.commit.store.CommitPosition;
import espelho.commit.store.MarkerTableEntry;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.RestorePointLocations;
import espelho.commit.store.StateStore;
import espelho.commit.target.CommitTarget;
import espelho.commit.target.CommitTarget.SupportsNewColumns;
import espelho.model.Batch;
import espelho.model.CatchUpLane;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.model.LogPosition;
import espelho.model.LogPositions;
import espelho.model.SourceEvent;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import java.io.Serializable;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The committer's side of the two-phase commit. At each checkpoint barrier it turns the batches
 * received into a {@link Committable} and keeps that in {@link CommitterState}; once the checkpoint
 * is complete, {@link CommitWriter} applies it to the target under a {@link WriterLease}. One
 * thread drives it.
 *
 * <p>It rests on these assumptions:
 *
 * <ul>
 *   <li>A pipeline has one committer, and its checkpoints are aligned and exactly-once.
 *   <li>A checkpoint-complete notification may be lost, late or repeated, and savepoints send none.
 *       So each notification also releases all earlier committables.
 *   <li>A checkpoint may be aborted. Its committable stays pending for the next one.
 *   <li>Restored state comes from a complete restore point, so all of it may be applied. It may be
 *       older than the target, so rows that the target already has are filtered out by position.
 *   <li>The process may die between any two calls, and a failed call may still have taken effect.
 *       The marker therefore names a commit before it is attempted; until the marker also records
 *       its success, the commit is <em>in doubt</em>.
 *   <li>Locks are lost with a connection. Another copy may have written meanwhile, or the target
 *       may have been restored from a backup.
 * </ul>
 */
public final class CommitProtocol {

  /** The checkpoint id that stands for the restore point which the state was restored from. */
  public static final long RESTORED = Long.MIN_VALUE;

  private static final Logger LOG = LoggerFactory.getLogger(CommitProtocol.class);

  private final JobSubmission submission;

  private final WriterLease lease;
  private final CommitWriter writer;
  private final IndexBuildDriver indexes;
  private final long maxHeldBytes;
  private final NavigableMap<Long, CommitPosition> endByCheckpoint = new TreeMap<>();
  private RestorePointLocations restorePoints;
  private CommitterState state = CommitterState.fresh();

  /**
   * Limits on what a committer keeps waiting.
   *
   * @param maxHeldBytes committables held back until the source has been read past a commit in
   *     doubt
   * @param maxBlockedBytes rows blocked by a unique index
   * @param conflictGrace how long a row is blocked before the source is asked for its end position
   */
  public record Limits(long maxHeldBytes, long maxBlockedBytes, Duration conflictGrace)
      implements Serializable {}

  /** Decides how long a committer retries a transient failure before it lets Flink restart. */
  public interface RetryPolicy {

    /**
     * Waits before the next attempt.
     *
     * @param failures how many consecutive attempts have failed, from 1
     * @return false to give up
     */
    boolean pause(int failures, EspelhoException failure);
  }

  /** {@code sourceEnd} asynchronously fetches the current end of the source's log. */
  public CommitProtocol(
      JobSubmission submission,
      RestorePointLocations restorePoints,
      CommitTarget target,
      StateStore store,
      Supplier<CompletableFuture<LogPositions>> sourceEnd,
      RetryPolicy retryPolicy,
      Clock clock,
      Limits limits) {
    this.submission = submission;
    this.restorePoints = restorePoints;
    maxHeldBytes = limits.maxHeldBytes;
    lease = new WriterLease(submission, target, store, retryPolicy);
    BlockedRowOverdueRule deadline =
        new BlockedRowOverdueRule(sourceEnd, limits.conflictGrace, clock);
    writer = new CommitWriter(lease, submission.tables(), deadline, limits.maxBlockedBytes, clock);
    indexes =
        new IndexBuildDriver(
            lease, new BlockedRowOverdueRule(sourceEnd, limits.conflictGrace, clock), clock);
  }

  /**
   * Takes over the target and checks the restored state against the marker. The caller then calls
   * {@code checkpointComplete(RESTORED)} to apply the restored committables.
   */
  public void begin(@Nullable CommitterState restored) {
    lease.takeOver(
        restorePoints, replica -> state = RestoreRules.reconcile(restored, replica, submission));
    endByCheckpoint.put(RESTORED, state.end());
    if (restored != null) {
      LOG.info(
          "Pipeline {}: the restored state has read up to {}, and the target has applied up to {}. Commits still to apply: {} of {} restored.",
          submission.pipeline(),
          describe(restored.end().positions()),
          describe(lease.replica().map(ReplicaState::applied).orElse(LogPositions.NONE)),
          state.pending().size(),
          restored.pending().size());
    }
    if (lease.replica().isPresent()) {
      writer.dropPublishedStagingTables();
    }
  }

  /** Phase one: adds what arrived before the barrier, and returns the state to checkpoint. */
  public CommitterState prepareCommit(long checkpointId, CommittableBuilder received) {
    received
        .build(state.end())
        .map(this::withoutAppliedRows)
        .ifPresent(committable -> state = state.withPending(committable));
    endByCheckpoint.put(checkpointId, state.end());
    return state;
  }

  /**
   * Between the phases: writes the newest committable without committing it, if it is the only one.
   * Any call but {@link #checkpointComplete} may undo that, and nothing depends on it.
   */
  public void prewrite() {
    List<Committable> pending = state.pending();
    lease
        .replica()
        .filter(replica -> pending.size() == 1 && !replica.progress().isInDoubt())
        .filter(replica -> !couldUndoCommitInDoubt(replica, pending))
        .ifPresent(replica -> writer.prewrite(replica, pending.get(0)));
  }

  /**
   * Phase two: applies the committables of this checkpoint and of all earlier ones. Any that could
   * undo part of a commit in doubt are held back, and written together with later ones.
   */
  public void checkpointComplete(long checkpointId) {
    Map.Entry<Long, CommitPosition> covered = endByCheckpoint.floorEntry(checkpointId);
    if (covered == null) {
      return;
    }
    endByCheckpoint.headMap(checkpointId, true).clear();

    int held = 0;
    while (held < state.distanceTo(covered.getValue())) {
      ReplicaState replica =
          lease.replica().orElseGet(() -> lease.startReplica(restorePoints, state.lineage()));
      List<Committable> committables = state.pending().subList(0, held + 1);
      if (held == 0
          && replica.progress().isPast(committables.get(0).end().positions())
          && !committables.get(0).advancesLoads()) {
        // Restored from an older restore point: the target already has all of this one.
        state = state.withApplied(1);
      } else if (couldUndoCommitInDoubt(replica, committables)) {
        held++;
      } else {
        writer.write(replica, committables.stream().map(this::withoutAppliedRows).toList());
        state = state.withApplied(held + 1);
        held = 0;
      }
    }
    checkHeldBytes(state.pending().subList(0, held));
    if (lease.replica().isPresent()) {
      writer.finishDeferredWork();
      indexes.advance();
    }
  }

  /** Adds the wanted columns, and returns each table's columns; empty if the target has none. */
  public Map<TableName, List<TargetColumn>> addMissingColumns(
      Map<TableName, Set<SourceEvent.NewColumn>> wanted) {
    Function<CommitTarget, Map<TableName, List<TargetColumn>>> adding =
        target -> target instanceof SupportsNewColumns db ? db.addMissingColumns(wanted) : Map.of();
    return wanted.values().stream().allMatch(Set::isEmpty)
        ? lease.withLocks(adding)
        : lease.unlessSealed(adding);
  }

  public void widenColumns(List<SourceEvent.WiderColumn> wanted) {
    lease.widenColumns(wanted);
  }

  /** The positions that both the target and the last completed checkpoint have reached. */
  public LogPositions committedPositions() {
    return state.lastApplied().positions();
  }

  /**
   * The replica, once this committer has proved that it is still its writer. Empty before the first
   * commit, under a seal, and while a commit is in doubt.
   */
  public Optional<ReplicaState> confirmedReplica() {
    lease.withLocks(CommitTarget::position);
    return lease.replica().filter(replica -> !lease.isSealed() && !replica.progress().isInDoubt());
  }

  /**
   * Stores what the running job has learned of its source. The commit record gets the current
   * position too.
   */
  public void storeSourceIdentity(Map<String, String> identity) {
    lease.writeMarker(
        lease.runThenRecord(unused -> {}, replica -> replica.withSourceIdentity(identity)));
  }

  /** Called while idle, to detect lost locks, a successor and replayed dead letters. */
  public void keepAlive() {
    lease.keepAlive();
    long open = lease.countOpenDeadLetters();
    updateStats(stats -> stats.withOpenDeadLetters(open));
  }

  /** Stores the savepoint's path for the next start, since stopping deletes the checkpoints. */
  public void recordStopSavepoint(String savepoint) {
    restorePoints = restorePoints.withStopSavepoint(savepoint);
    lease.replica().ifPresent(replica -> lease.writeMarker(replica.with(restorePoints)));
  }

  public void reportStalled(boolean stalled) {
    updateStats(stats -> stats.withSourceStalled(stalled));
  }

  public Optional<ReplicaState> replica() {
    return lease.replica();
  }

  /** Whether a cutover has sealed the tables. */
  public boolean isSealed() {
    return lease.isSealed();
  }

  public List<Committable> pending() {
    return state.pending();
  }

  /** Writes the marker only if the statistics change, so that an idle pipeline writes nothing. */
  private void updateStats(UnaryOperator<ReplicaState.CommitStats> change) {
    lease
        .replica()
        .filter(replica -> !change.apply(replica.stats()).equals(replica.stats()))
        .ifPresent(replica -> lease.writeMarker(replica.with(change.apply(replica.stats()))));
  }

  private static String describe(LogPositions positions) {
    return positions.isEmpty()
        ? "no position"
        : CheckFindings.abbreviate(List.copyOf(positions.all()));
  }

  private Committable withoutAppliedRows(Committable committable) {
    return committable
        .withoutAppliedRows(
            table ->
                lease.replica().map(replica -> replica.appliedTo(table)).orElse(LogPositions.NONE),
            submission.tables().keySet())
        .withoutSnapshotsOf(this::isPastSnapshot);
  }

  private boolean isPastSnapshot(TableName source) {
    return lease
        .replica()
        .map(replica -> replica.tables().get(source))
        .filter(table -> table.load().isPastSnapshot())
        .isPresent();
  }

  /** Whether writing these committables, and no later ones, could put old rows over newer ones. */
  private static boolean couldUndoCommitInDoubt(
      ReplicaState replica, List<Committable> committables) {
    LogPositions reached = committables.get(committables.size() - 1).end().positions();
    // A catch-up lane whose tables have been unmapped is not read any further.
    LogPositions attempted =
        CatchUpLane.retain(replica.progress().attempted().positions(), replica.catchUpTopics());
    return !replica.applied().max(reached).covers(attempted)
        || committables.stream()
            .flatMap(Committable::batches)
            .anyMatch(batch -> couldUndoEarlierGeneration(replica, batch, reached));
  }

  /** The same test against the commit that an earlier generation left in doubt for this table. */
  private static boolean couldUndoEarlierGeneration(
      ReplicaState replica, Batch batch, LogPositions reached) {
    MarkerTableEntry table = replica.tables().get(batch.table());
    MarkerTableEntry.CarriedPositions carried = table == null ? null : table.carried();
    if (table == null || carried == null) {
      return false;
    }
    LogPositions known = table.positionsAt(replica.applied().max(reached));
    return carried.attempted().all().stream()
        .anyMatch(inDoubt -> !known.covers(inDoubt) && hasRowOfLog(batch, inDoubt.log()));
  }

  private static boolean hasRowOfLog(Batch batch, String log) {
    return batch.positions().stream()
        .anyMatch(position -> position instanceof LogPosition logged && logged.log().equals(log));
  }

  private void checkHeldBytes(List<Committable> held) {
    if (held.stream().mapToLong(Committable::bytes).sum() > maxHeldBytes) {
      throw new EspelhoException(
          EspelhoException.Kind.LOST_POSITION,
          "The job was restored from a savepoint older than a commit that was cut short, and more changes are waiting for that"
              + " commit to be overtaken than buffer_mb allows. Raise buffer_mb and submit again, or "
              + MarkerRules.START_OVER
              + ".");
    }
  }
}
