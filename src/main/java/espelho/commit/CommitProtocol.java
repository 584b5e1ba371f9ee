package espelho.commit;

import espelho.commit.resume.JobSubmission;
import espelho.commit.resume.MarkerRules;
import espelho.commit.store.CommitPosition;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.SnapshotLocations;
import espelho.commit.store.StateStore;
import espelho.commit.store.TableProgress;
import espelho.model.Batch;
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

/**
 * Phase two: seals what each checkpoint covers, and applies it once that checkpoint is complete.
 * One thread drives it.
 *
 * <p>It assumes only what Flink promises. A notification may be lost, late or repeated, and
 * savepoints send none, so each one releases every earlier commit too. An aborted checkpoint's
 * commit stays for the next. Restored state comes from a complete snapshot, so all of it is
 * released; but it may be older than the target, so rows that the target has are left out.
 */
public final class CommitProtocol {

  /** Stands for the snapshot that the state was restored from. */
  public static final long RESTORED = Long.MIN_VALUE;

  private final JobSubmission submission;

  private final WriterLease lease;
  private final CommitWriter writer;
  private final long maxHeldBytes;
  private final NavigableMap<Long, CommitPosition> endByCheckpoint = new TreeMap<>();
  private SnapshotLocations job;
  private CommitterState state = CommitterState.fresh();

  /**
   * What a committer may keep waiting.
   *
   * @param maxHeldBytes commits that wait for one in doubt to be overtaken
   * @param maxBlockedBytes rows that wait for a unique value
   * @param conflictGrace how long such a row waits before the source is asked where it ends
   */
  public record Limits(long maxHeldBytes, long maxBlockedBytes, Duration conflictGrace)
      implements Serializable {}

  /** {@code sourceEnd} asks in the background how far the source has come. */
  public CommitProtocol(
      JobSubmission submission,
      SnapshotLocations job,
      CommitTarget target,
      StateStore store,
      Supplier<CompletableFuture<LogPositions>> sourceEnd,
      RetryPolicy backoff,
      Clock clock,
      Limits limits) {
    this.submission = submission;
    this.job = job;
    maxHeldBytes = limits.maxHeldBytes;
    lease = new WriterLease(submission, target, store, backoff);
    writer =
        new CommitWriter(
            lease,
            submission.tables(),
            new BlockedRowDeadline(sourceEnd, limits.conflictGrace, clock),
            limits.maxBlockedBytes,
            clock);
  }

  /** Takes over the target. Afterwards {@code checkpointComplete(RESTORED)} applies what is due. */
  public void begin(@Nullable CommitterState restored) {
    lease.begin(job, replica -> state = RestoreRules.reconcile(restored, replica, submission));
    endByCheckpoint.put(RESTORED, state.end());
    if (lease.replica().isPresent()) {
      writer.dropPublished();
    }
  }

  /** Seals what arrived before a barrier, and returns the state for that checkpoint. */
  public CommitterState seal(long checkpointId, CommittableBuilder open) {
    open.seal(state.end()).map(this::remainder).ifPresent(commit -> state = state.with(commit));
    endByCheckpoint.put(checkpointId, state.end());
    return state;
  }

  /** Applies every commit sealed for this checkpoint or an earlier one. */
  public void checkpointComplete(long checkpointId) {
    Map.Entry<Long, CommitPosition> covered = endByCheckpoint.floorEntry(checkpointId);
    if (covered == null) {
      return;
    }
    endByCheckpoint.headMap(checkpointId, true).clear();

    int held = 0;
    while (held < state.distanceTo(covered.getValue())) {
      ReplicaState replica = lease.replica().orElseGet(() -> lease.start(job, state.lineage()));
      List<Committable> commits = state.pending().subList(0, held + 1);
      if (held == 0 && replica.frontier().isPast(commits.get(0).end().positions())) {
        state = state.settling(1);
      } else if (couldUndoCommitInDoubt(replica, commits)) {
        held++;
      } else {
        writer.write(replica, commits.stream().map(this::remainder).toList());
        state = state.settling(held + 1);
        held = 0;
      }
    }
    checkHeld(state.pending().subList(0, held));
    if (lease.replica().isPresent()) {
      writer.settle();
    }
  }

  public Map<TableName, List<TargetColumn>> columnsAfterAdding(
      Map<TableName, Set<SourceEvent.NewColumn>> wanted) {
    Function<CommitTarget, Map<TableName, List<TargetColumn>>> adding =
        target ->
            target instanceof SupportsNewColumns tables
                ? tables.columnsAfterAdding(wanted)
                : Map.of();
    return wanted.values().stream().allMatch(Set::isEmpty)
        ? lease.attempt(adding)
        : lease.alter(adding);
  }

  /** Notices lost locks, a successor and replayed dead letters while there is nothing to write. */
  public void keepAlive() {
    lease.keepAlive();
    long open = lease.openDeadLetters();
    notePace(pace -> pace.withOpenDeadLetters(open));
  }

  /** Stopping deletes the job's checkpoints, so the next start has to find this savepoint. */
  public void stoppingAt(String savepoint) {
    job = job.stoppingAt(savepoint);
    lease.replica().ifPresent(replica -> lease.write(replica.with(job)));
  }

  public void reportStalled(boolean stalled) {
    notePace(pace -> pace.withSourceStalled(stalled));
  }

  public Optional<ReplicaState> replica() {
    return lease.replica();
  }

  public List<Committable> pending() {
    return state.pending();
  }

  /** Writes only on a change, so that an idle pipeline leaves the marker alone. */
  private void notePace(UnaryOperator<ReplicaState.Pace> change) {
    lease
        .replica()
        .filter(replica -> !change.apply(replica.pace()).equals(replica.pace()))
        .ifPresent(replica -> lease.write(replica.with(change.apply(replica.pace()))));
  }

  private Committable remainder(Committable commit) {
    return commit.remainder(
        table -> lease.replica().map(replica -> replica.appliedTo(table)).orElse(LogPositions.NONE),
        submission.tables().keySet());
  }

  /**
   * Whether writing these committables, and no later ones, could put older rows over newer ones.
   */
  private static boolean couldUndoCommitInDoubt(ReplicaState replica, List<Committable> commits) {
    LogPositions reached = commits.get(commits.size() - 1).end().positions();
    return !replica.applied().max(reached).covers(replica.frontier().attempted().positions())
        || commits.stream()
            .flatMap(Committable::batches)
            .anyMatch(batch -> couldUndoEarlierGeneration(replica, batch, reached));
  }

  /** The same test against the commit that an earlier generation left in doubt for this table. */
  private static boolean couldUndoEarlierGeneration(
      ReplicaState replica, Batch batch, LogPositions reached) {
    TableProgress table = replica.tables().get(batch.table());
    TableProgress.Carried carried = table == null ? null : table.carried();
    if (carried == null) {
      return false;
    }
    LogPositions known = replica.appliedTo(batch.table()).max(reached);
    return carried.attempted().all().stream()
        .filter(inDoubt -> !known.covers(inDoubt))
        .anyMatch(
            inDoubt ->
                batch.origins().stream()
                    .anyMatch(
                        position ->
                            position instanceof LogPosition logged
                                && logged.log().equals(inDoubt.log())));
  }

  private void checkHeld(List<Committable> held) {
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
