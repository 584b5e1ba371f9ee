package espelho.commit;

import static java.util.Objects.requireNonNull;

import espelho.commit.CommitProtocol.RetryPolicy;
import espelho.commit.resume.JobSubmission;
import espelho.commit.resume.ResumeRules;
import espelho.commit.resume.TargetState;
import espelho.commit.store.CommitRecord;
import espelho.commit.store.Marker;
import espelho.commit.store.MarkerStore;
import espelho.commit.store.MarkerTableEntry.Stage;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.RestorePointLocations;
import espelho.commit.store.StateStore;
import espelho.commit.store.TableIdentity;
import espelho.commit.target.BlockedRowWaitPolicy;
import espelho.commit.target.CommitTarget;
import espelho.commit.target.CommitTarget.SupportsCommitRecord;
import espelho.commit.target.CommitTarget.SupportsDeadLetters;
import espelho.commit.target.CommitTarget.SupportsIndexRebuilds;
import espelho.commit.target.CommitTarget.SupportsNewColumns;
import espelho.commit.target.CommitTarget.SupportsPrewrite;
import espelho.commit.target.CommitTarget.SupportsStagedLoads;
import espelho.model.Batch;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.model.SourceEvent;
import espelho.model.TableName;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One committer's right to write: the target's locks, plus its epoch in the marker and the commit
 * record. Once the lease is taken, every call to the target goes through it and is retried after a
 * transient failure.
 *
 * <p>Locks exclude a second copy but do not fence it. They are lost with the connection, and before
 * this committer reconnects another copy may have come and gone, or the target may have been
 * restored. So the marker and the target's state are checked again after every acquisition.
 */
final class WriterLease {

  private static final Logger LOG = LoggerFactory.getLogger(WriterLease.class);

  private final JobSubmission submission;
  private final CommitTarget target;
  private final StateStore stateStore;
  private final MarkerStore markers;
  private final TableClaimGuard guard;
  private final WriterTakeover takeover;
  private final RetryPolicy retryPolicy;
  private Marker marker;
  private boolean keepsRecord;

  /** The commit record's revision at the last reconnection, which shows if a write succeeded. */
  private long foundRevision;

  private boolean locked;

  /** Another committer has the marker, so no failure is retried. */
  private boolean replaced;

  WriterLease(
      JobSubmission submission,
      CommitTarget target,
      StateStore stateStore,
      RetryPolicy retryPolicy) {
    this.submission = submission;
    this.target = target;
    this.stateStore = stateStore;
    this.retryPolicy = retryPolicy;
    markers = stateStore.markers();
    guard = new TableClaimGuard(submission.strictRequest(), target, stateStore);
    takeover = new WriterTakeover(submission, target, stateStore, markers, guard);
    marker = takeover.blankMarker();
  }

  /**
   * Acquires the locks, a new epoch and the table claims.
   *
   * @param accept receives the replica to resume, or null if there is none, and throws to refuse it
   */
  void takeOver(RestorePointLocations restorePoints, Consumer<@Nullable ReplicaState> accept) {
    WriterTakeover.Result taken = retrying(() -> takeover.takeOver(restorePoints, accept));
    marker = taken.marker();
    keepsRecord = taken.keepsRecord();
    locked = true;
    LOG.info(
        "Pipeline {} has taken over its target: epoch {}, group_id_suffix \"{}\", generation {}, submission {}, previous submission {}.",
        submission.pipeline(),
        marker.epoch(),
        submission.suffix(),
        submission.generation(),
        submission.owner(),
        Objects.requireNonNullElse(submission.predecessor(), "none"));
  }

  /** Creates the replica's state for a new suffix, just before its first commit. */
  ReplicaState startReplica(RestorePointLocations restorePoints, String lineage) {
    marker =
        unlessSealed(
            unused -> {
              TargetState now = target.inspect();
              ReplicaState fresh = submission.newReplica(restorePoints, lineage, now.server());
              return takeover.claimAndFence(
                  marker, guard.withIdentities(fresh, now::tables), now, keepsRecord);
            });
    return replica().orElseThrow();
  }

  /** Empty until this suffix's first commit is about to be made. */
  Optional<ReplicaState> replica() {
    return marker.replicaOf(submission.suffix());
  }

  /** Whether a commit without rows can store a commit record: not while the tables are sealed. */
  boolean canStoreRecord() {
    return keepsRecord && !isSealed();
  }

  boolean isSealed() {
    return guard.isSealed();
  }

  /** Every marker names the missing indexes, so that none shows a table as done without them. */
  void writeMarker(ReplicaState replica) {
    Marker next =
        marker.withReplica(replica.with(replica.stats().withMissingIndexes(missingIndexes())));
    runWithLocks(unused -> markers.write(next));
    marker = next;
  }

  /** Does nothing under a seal, which the write that commits reports. */
  void prewrite(List<List<Batch>> steps, BlockedRowWaitPolicy wait) {
    if (target instanceof SupportsPrewrite database) {
      runWithLocks(
          unused -> {
            if (!isSealed()) {
              database.prewrite(steps, wait);
            }
          });
    }
  }

  /** Applies the steps and stores the commit record in one transaction. See {@link #writeOnce}. */
  ReplicaState applyAndRecord(
      List<List<Batch>> steps, BlockedRowWaitPolicy wait, UnaryOperator<ReplicaState> then) {
    return writeOnce(recorder -> target.apply(steps, wait, recorder), then);
  }

  /**
   * Makes an idempotent write, and then stores the commit record in a transaction of its own: any
   * backup that has the record has the write too. See {@link #writeOnce}.
   */
  ReplicaState writeThenRecord(
      Function<CommitTarget, CommitTarget.Outcome> write, UnaryOperator<ReplicaState> then) {
    return writeOnce(
        recorder ->
            recorder
                .recordFor(write.apply(target))
                .ifPresent(record -> ((SupportsCommitRecord) target).updateRecord(record)),
        then);
  }

  /** Like {@link #writeThenRecord}, for work that changes no row counts and no blocked rows. */
  ReplicaState runThenRecord(Consumer<CommitTarget> work, UnaryOperator<ReplicaState> then) {
    CommitTarget.Outcome noRows =
        new CommitTarget.Outcome(Map.of(), replica().orElseThrow().blocked());
    return writeThenRecord(
        locked -> {
          work.accept(locked);
          return noRows;
        },
        then);
  }

  /**
   * Writes to the target, with retries, and returns the resulting replica state, which the caller
   * must store in the marker. A retry skips the write if the commit record shows that it succeeded.
   *
   * @param then the write's effect on the replica state, apart from counts and blocked rows
   */
  private ReplicaState writeOnce(
      Consumer<CommitTarget.Recorder> write, UnaryOperator<ReplicaState> then) {
    ReplicaState before = replica().orElseThrow();
    long revision = keepsRecord ? before.nextRevision(marker.epoch()) : ReplicaState.UNRECORDED;
    AtomicReference<ReplicaState> after = new AtomicReference<>(before);
    CommitTarget.Recorder recorder =
        outcome -> {
          ReplicaState next =
              then.apply(before.afterWrite(outcome.written(), outcome.blocked()))
                  .withRevision(revision);
          after.set(next);
          return keepsRecord
              ? Optional.of(submission.commitRecord(next, marker.epoch()))
              : Optional.empty();
        };
    ReplicaState written =
        withLocks(
            unused -> {
              if (!keepsRecord || foundRevision != revision) {
                guard.requireUnsealed(replica().isPresent());
                write.accept(recorder);
              }
              // Read in the same attempt, so the position is that of the server which wrote.
              return guard
                  .withIdentities(requireNonNull(after.get()), guard::readIdentities)
                  .with(target.position());
            });
    marker = marker.withReplica(written);
    return written;
  }

  /** Like {@link #withLocks}, for work on the mapped tables that a seal forbids. */
  <T> T unlessSealed(Function<CommitTarget, T> change) {
    return withLocks(
        unused -> {
          guard.requireUnsealed(replica().isPresent());
          return change.apply(target);
        });
  }

  /**
   * The marker learns of a table's new files before they commit, so no crash makes them look like a
   * truncation.
   */
  void widenColumns(List<SourceEvent.WiderColumn> wanted) {
    unlessSealed(
        unused -> {
          ((SupportsNewColumns) target).widenColumns(wanted, this::expectRewrite);
          return true;
        });
  }

  private void expectRewrite(TableIdentity before, TableIdentity after) {
    replica()
        .ifPresent(
            replica -> {
              marker =
                  marker.withReplica(
                      replica.withEachTable(
                          (source, table) -> table.expectingRewrite(before, after)));
              markers.write(marker);
            });
  }

  /** Called while idle, to detect lost locks, a successor, and replaced or truncated tables. */
  void keepAlive() {
    withLocks(CommitTarget::position);
    ReplicaState before = replica().orElse(null);
    if (before == null) {
      return;
    }
    ReplicaState updated = withLocks(unused -> guard.detectTableChanges(before));
    if (!updated.equals(before)) {
      // Stored in the commit record too, because a dump shows no trace of a truncation.
      writeMarker(runThenRecord(unused -> {}, same -> updated));
    }
  }

  Map<TableName, List<String>> missingIndexes() {
    return target instanceof SupportsIndexRebuilds database
        ? withLocks(unused -> database.missingIndexes())
        : Map.of();
  }

  long countOpenDeadLetters() {
    return target instanceof SupportsDeadLetters deadLetters
        ? withLocks(unused -> deadLetters.countOpenDeadLetters())
        : 0;
  }

  /** Runs an idempotent call under the locks, reconnecting after transient failures. */
  <T> T withLocks(Function<CommitTarget, T> step) {
    return retrying(
        () -> {
          if (!locked) {
            // Checked first too: acquiring ends this owner's other sessions, which a committer that
            // has been replaced must not do.
            checkStillCurrent();
            target.acquire(submission.owner());
            checkStillCurrent();
            checkTarget(target.inspect());
            locked = true;
            LOG.info(
                "Pipeline {} holds the target again, and has checked it.", submission.pipeline());
          }
          if (target instanceof SupportsStagedLoads staging) {
            staging.routeToStaging(
                replica()
                    .map(replica -> replica.tablesAt(Stage.ASIDE, Stage.PUBLISHING))
                    .orElse(Set.of()));
          }
          return step.apply(target);
        });
  }

  void runWithLocks(Consumer<CommitTarget> step) {
    withLocks(
        unused -> {
          step.accept(target);
          return true;
        });
  }

  private void checkTarget(TargetState now) {
    ReplicaState replica = replica().orElse(null);
    guard.observe(now, replica != null);
    if (replica == null) {
      return;
    }
    CommitRecord record = now.recordOf(replica).filter(any -> keepsRecord).orElse(null);
    if (record != null && record.epoch() > marker.epoch()) {
      throw takeover.superseded();
    }
    CheckFindings findings = new CheckFindings();
    new ResumeRules(submission.strictRequest(), stateStore, now)
        .checkAfterReconnect(replica, findings);
    findings.throwIfProblems(EspelhoException.Kind.LOST_POSITION);
    foundRevision = record == null ? ReplicaState.UNRECORDED : record.revision();
    if (record != null && record.epoch() < marker.epoch()) {
      // A failover lost this committer's fence but none of its commits.
      takeover.fence(replica, marker.epoch());
    }
  }

  private <T> T retrying(Supplier<T> step) {
    for (int failures = 1; ; failures++) {
      try {
        return step.get();
      } catch (EspelhoException failure) {
        locked = false;
        target.release();
        if (!failure.isTransient() || replaced || !retryPolicy.pause(failures, failure)) {
          throw failure;
        }
      }
    }
  }

  /**
   * Fails unless the marker is still this committer's. A higher reserved epoch fails it too: that
   * committer has already read the marker, and will resume from what it read.
   */
  private void checkStillCurrent() {
    Marker found = takeover.readUnlessSuperseded().orElse(null);
    if (found == null
        || found.epoch() != marker.epoch()
        || !found.owner().equals(marker.owner())
        || markers.newestEpoch() > marker.epoch()) {
      // Not retried here: only a restart, which reads the marker anew, can tell the causes apart.
      replaced = true;
      throw new EspelhoException(
          EspelhoException.Kind.TRANSIENT,
          "The marker in state_dir is no longer this committer's: the job has restarted elsewhere, or the marker is gone.");
    }
  }
}
