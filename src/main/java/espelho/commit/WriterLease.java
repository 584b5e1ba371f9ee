package espelho.commit;

import static java.util.Objects.requireNonNull;

import espelho.commit.resume.JobSubmission;
import espelho.commit.resume.ResumeRequest;
import espelho.commit.resume.ResumeRules;
import espelho.commit.resume.TargetState;
import espelho.commit.store.CommitRecord;
import espelho.commit.store.Marker;
import espelho.commit.store.MarkerStore;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.SnapshotLocations;
import espelho.commit.store.StateStore;
import espelho.commit.store.TableProgress;
import espelho.model.Batch;
import espelho.model.EspelhoException;
import espelho.model.Findings;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * One committer's right to write: the target's locks, and its epoch in the marker and in the commit
 * record.
 *
 * <p>Locks exclude a second copy but do not fence: they go with a lost connection, and another copy
 * may come and go before this one is back, or the target may have been restored. So the marker and
 * the target's state are read again after every acquisition.
 */
final class WriterLease {

  private final JobSubmission submission;
  private final ResumeRequest untrusting;
  private final CommitTarget target;
  private final StateStore state;
  private final MarkerStore store;
  private final TableClaimGuard guard;
  private final WriterTakeover takeover;
  private final RetryPolicy backoff;
  private Marker marker;
  private boolean keepsRecord;

  /** The revision that the target had when the locks were last taken. */
  private long foundRevision;

  private boolean locked;
  private boolean replaced;

  WriterLease(
      JobSubmission submission, CommitTarget target, StateStore state, RetryPolicy backoff) {
    this.submission = submission;
    this.target = target;
    this.state = state;
    this.backoff = backoff;
    untrusting = submission.request().with(ResumeRequest.Trust.NOTHING);
    store = state.markers();
    guard = new TableClaimGuard(untrusting, target, state);
    takeover = new WriterTakeover(submission, target, state, store, guard);
    marker = takeover.blankMarker();
  }

  /**
   * Takes the locks, a new epoch and the tables.
   *
   * @param accept is shown the replica to go on with, or null if there is none, and may refuse it
   */
  void begin(SnapshotLocations job, Consumer<@Nullable ReplicaState> accept) {
    WriterTakeover.Result taken = retrying(() -> takeover.take(job, accept));
    marker = taken.marker();
    keepsRecord = taken.keepsRecord();
    locked = true;
  }

  /** Begins a suffix, just before its first commit. */
  ReplicaState start(SnapshotLocations job, String lineage) {
    marker =
        attempt(
            unused -> {
              guard.requireUnsealed(replica().isPresent());
              TargetState now = target.inspect();
              return takeover.claim(
                  marker,
                  guard.identify(submission.newReplica(job, lineage, now.server()), now::tables),
                  now,
                  keepsRecord);
            });
    return replica().orElseThrow();
  }

  /** Empty until this suffix's first commit is about to be made. */
  Optional<ReplicaState> replica() {
    return marker.replicaOf(submission.suffix());
  }

  /** Whether a write that has no rows would store a commit record. */
  boolean mayRecord() {
    return keepsRecord && !guard.isSealed();
  }

  void write(ReplicaState replica) {
    Marker next = marker.with(replica);
    marker =
        attempt(
            unused -> {
              store.write(next);
              return next;
            });
  }

  /** Applies the steps and stores the commit record in one transaction. See {@link #step}. */
  ReplicaState applyAndRecord(
      List<List<Batch>> steps, BlockedRowWait wait, UnaryOperator<ReplicaState> then) {
    return step(recorder -> target.apply(steps, wait, recorder), then);
  }

  /**
   * Makes an idempotent write, and then stores the commit record in a transaction of its own: any
   * backup that has the record has the write too. See {@link #step}.
   */
  ReplicaState writeThenRecord(
      Function<CommitTarget, CommitTarget.Outcome> write, UnaryOperator<ReplicaState> then) {
    return step(
        recorder ->
            recorder
                .recordFor(write.apply(target))
                .ifPresent(record -> ((SupportsCommitRecord) target).record(record)),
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
  private ReplicaState step(
      Consumer<CommitTarget.Recorder> write, UnaryOperator<ReplicaState> then) {
    ReplicaState before = replica().orElseThrow();
    long revision = keepsRecord ? before.nextRevision(marker.epoch()) : ReplicaState.UNRECORDED;
    AtomicReference<ReplicaState> after = new AtomicReference<>(before);
    CommitTarget.Recorder recorder =
        outcome -> {
          ReplicaState next =
              then.apply(before.afterWrite(outcome.written(), outcome.blocked()))
                  .atRevision(revision);
          after.set(next);
          return keepsRecord
              ? Optional.of(submission.commitRecord(next, marker.epoch()))
              : Optional.empty();
        };
    ReplicaState written =
        attempt(
            unused -> {
              if (!keepsRecord || foundRevision != revision) {
                guard.requireUnsealed(replica().isPresent());
                write.accept(recorder);
              }
              // The position is read in the same attempt, so that it is of the server that took the
              // write.
              return guard
                  .identify(requireNonNull(after.get()), guard::readIdentities)
                  .with(target.position());
            });
    marker = marker.with(written);
    return written;
  }

  /** Like {@link #attempt}, for something that changes the mapped tables and not their position. */
  <T> T alter(Function<CommitTarget, T> change) {
    return attempt(
        unused -> {
          guard.requireUnsealed(replica().isPresent());
          return change.apply(target);
        });
  }

  /** Notices lost locks, a successor and replaced tables while there is nothing to write. */
  void keepAlive() {
    attempt(CommitTarget::position);
    ReplicaState before = replica().orElse(null);
    if (before == null) {
      return;
    }
    ReplicaState noted = attempt(unused -> guard.watch(before));
    if (!noted.equals(before)) {
      // Into the record too, since a dump of the truncated table shows no trace of it.
      write(runThenRecord(unused -> {}, same -> noted));
    }
  }

  long openDeadLetters() {
    return target instanceof SupportsDeadLetters store
        ? attempt(unused -> store.openDeadLetters())
        : 0;
  }

  /** Runs a step that is safe to repeat, under the locks, reconnecting after transient failures. */
  <T> T attempt(Function<CommitTarget, T> step) {
    return retrying(
        () -> {
          if (!locked) {
            // Acquiring ends this owner's other sessions, which a replaced committer must not do.
            checkStillCurrent();
            target.acquire(submission.owner());
            checkStillCurrent();
            checkTarget(target.inspect());
            locked = true;
          }
          if (target instanceof SupportsStagedLoads staging) {
            staging.writeAside(
                replica()
                    .map(
                        replica ->
                            replica.tablesAt(
                                TableProgress.Stage.ASIDE, TableProgress.Stage.PUBLISHING))
                    .orElse(Set.of()));
          }
          return step.apply(target);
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
    Findings findings = new Findings();
    new ResumeRules(untrusting, state, now).checkStillOurs(replica, findings);
    findings.stopOnProblems(EspelhoException.Kind.LOST_POSITION);
    foundRevision = record == null ? ReplicaState.UNRECORDED : record.revision();
    if (record != null && record.epoch() < marker.epoch()) {
      // A failover lost the takeover, and no commit.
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
        if (!failure.isTransient() || replaced || !backoff.pause(failures, failure)) {
          throw failure;
        }
      }
    }
  }

  /**
   * A higher reservation counts too: its committer has read the marker, and will go on from that.
   */
  private void checkStillCurrent() {
    if (takeover
            .readUnlessSuperseded()
            .filter(
                found -> found.epoch() == marker.epoch() && found.owner().equals(marker.owner()))
            .isEmpty()
        || store.newestEpoch() > marker.epoch()) {
      // Only a restart, which reads the marker afresh, can tell which of the two it is.
      replaced = true;
      throw new EspelhoException(
          EspelhoException.Kind.TRANSIENT,
          "The marker in state_dir is no longer this committer's: the job has restarted elsewhere, or the marker is gone.");
    }
  }
}
