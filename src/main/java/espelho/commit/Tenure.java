package espelho.commit;

import static java.util.Objects.requireNonNull;

import espelho.model.EspelhoException;
import espelho.model.Findings;
import espelho.model.TableName;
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
final class Tenure {
  /** A write to the target, which hands its outcome to the recorder. */
  interface Write {
    void to(Target target, Target.Recorder recorder);
  }

  /** A revision begins with its writer's epoch, so that none is ever given twice. */
  private static final int REVISION_BITS_PER_EPOCH = 32;

  private final Submission submission;
  private final ResumeRequest untrusting;
  private final Target target;
  private final StateStore state;
  private final MarkerStore store;
  private final TableGuard guard;
  private final Backoff backoff;
  private Marker marker;
  private boolean keepsRecord;

  /** The revision that the target had when the locks were last taken. */
  private long foundRevision;

  private boolean locked;
  private boolean replaced;

  Tenure(Submission submission, Target target, StateStore state, Backoff backoff) {
    this.submission = submission;
    this.target = target;
    this.state = state;
    this.backoff = backoff;
    untrusting = submission.request().with(ResumeRequest.Trust.NOTHING);
    store = state.markers();
    guard = new TableGuard(untrusting, state);
    marker = new Marker(submission.owner(), 0, List.of(), null);
  }

  /**
   * Takes the locks, a new epoch and the tables.
   *
   * @param accept is shown the replica to go on with, or null if there is none, and may refuse it
   */
  void begin(JobTrail job, Consumer<@Nullable Replica> accept) {
    marker =
        retrying(
            () -> {
              readUnlessSuperseded();
              target.acquire(submission.owner());
              Marker found = readUnlessSuperseded().orElse(marker);
              TargetState now = target.inspect();
              Replica replica = plan(found, now);
              accept.accept(replica);
              Marker claimed =
                  new Marker(
                      submission.owner(),
                      reserveEpoch(now),
                      found.retiredSuffixes(),
                      found.replica());
              keepsRecord = now.keepsRecord();
              guard.observe(now, replica != null);
              if (replica == null) {
                store.write(claimed);
                return claimed;
              }
              return takeOver(
                  claimed,
                  withReleasedPublications(replica, found)
                      .takenOverBy(submission, job, now.server()),
                  now);
            });
    locked = true;
  }

  /** Begins a suffix, just before its first commit. */
  Replica start(JobTrail job, String lineage) {
    marker =
        attempt(
            unused -> {
              guard.requireUnsealed(target, replica().isPresent());
              TargetState now = target.inspect();
              return takeOver(
                  marker, Replica.starting(submission, job, lineage, now.server()), now);
            });
    return replica().orElseThrow();
  }

  /** Empty until this suffix's first commit is about to be made. */
  Optional<Replica> replica() {
    return marker.replicaOf(submission.suffix());
  }

  /** Whether a write that has no rows would store a commit record. */
  boolean mayRecord() {
    return keepsRecord && !guard.isSealed();
  }

  void write(Replica replica) {
    Marker next = marker.with(replica);
    marker =
        attempt(
            unused -> {
              store.write(next);
              return next;
            });
  }

  /**
   * Makes a write, and returns the replica after it, which the caller puts in the marker. Where the
   * record shows that a write in doubt is in, it is not made again.
   *
   * @param then what else the write means for the replica
   */
  Replica step(Write write, UnaryOperator<Replica> then) {
    Replica before = replica().orElseThrow();
    long revision = nextRevision(before, marker.epoch());
    AtomicReference<Replica> after = new AtomicReference<>(before);
    Target.Recorder recorder =
        outcome -> {
          Replica next = then.apply(before.after(outcome)).atRevision(revision);
          after.set(next);
          return keepsRecord
              ? Optional.of(CommitRecord.of(next, submission, marker.epoch()))
              : Optional.empty();
        };
    Replica written =
        attempt(
            unused -> {
              if (!keepsRecord || foundRevision != revision) {
                guard.requireUnsealed(target, replica().isPresent());
                write.to(target, recorder);
              }
              // The position is read in the same attempt, so that it is of the server that took the
              // write.
              return guard.identify(target, requireNonNull(after.get())).with(target.position());
            });
    marker = marker.with(written);
    return written;
  }

  /** Like {@link #attempt}, for something that changes the mapped tables and not their position. */
  <T> T alter(Function<Target, T> change) {
    return attempt(
        unused -> {
          guard.requireUnsealed(target, replica().isPresent());
          return change.apply(target);
        });
  }

  /** Notices lost locks, a successor and replaced tables while there is nothing to write. */
  void keepAlive() {
    attempt(Target::position);
    Replica before = replica().orElse(null);
    if (before == null) {
      return;
    }
    Replica noted = attempt(unused -> guard.watch(target, before));
    if (!noted.equals(before)) {
      // Into the record too, since a dump of the truncated table shows no trace of it.
      Target.Outcome noRows = new Target.Outcome(Map.of(), before.blocked());
      write(
          step(
              (unused, recorder) -> recorder.recordFor(noRows).ifPresent(target::record),
              same -> noted));
    }
  }

  /** Runs a step that is safe to repeat, under the locks, reconnecting after transient failures. */
  <T> T attempt(Function<Target, T> step) {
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
          target.writeAside(
              replica()
                  .map(
                      replica ->
                          replica.tablesAt(TableRecord.Stage.ASIDE, TableRecord.Stage.PUBLISHING))
                  .orElse(Set.of()));
          return step.apply(target);
        });
  }

  private @Nullable Replica plan(Marker found, TargetState now) {
    // The user's word holds for the takeover alone, and so does a rewind, which needs a new job.
    boolean takingOver = !found.owner().equals(submission.owner());
    ResumeRules rules = new ResumeRules(takingOver ? submission.request() : untrusting, state, now);
    Findings findings = new Findings();
    ServerPosition trusted = submission.trustedServer();
    if (!takingOver) {
      found
          .replicaOf(submission.suffix())
          .ifPresent(replica -> rules.checkStillOurs(replica, findings));
    } else if (trusted != null) {
      MarkerRules.otherDatabase(trusted, now.server())
          .or(() -> MarkerRules.shorterHistory(trusted, now.server()))
          .ifPresent(reason -> findings.problem(reason, MarkerRules.SERVER_REMEDY));
    }
    Replica replica = rules.plan(found, false, findings).replica();
    findings.stopOnProblems(EspelhoException.Kind.LOST_POSITION);
    return replica;
  }

  /**
   * Release 0.1.0, whose marker has no baselines, dropped a staging table as it published it. If it
   * died just then, that is the only trace.
   */
  private Replica withReleasedPublications(Replica replica, Marker found) {
    Map<TableName, TableRecord> stored =
        found.replicaOf(submission.suffix()).map(Replica::tables).orElse(Map.of());
    return replica.withEachTable(
        (source, table) -> {
          TableRecord before = stored.get(source);
          return table.stage() == TableRecord.Stage.PUBLISHING
                  && before != null
                  && before.baseline() == null
                  && !target.hasAside(source)
              ? table.at(TableRecord.Stage.LIVE)
              : table;
        });
  }

  /**
   * No file system's exclusive create is relied on. An epoch is used only if the locks were still
   * held once it was reserved, so whoever gets the locks next sees it, and takes a higher one.
   */
  private long reserveEpoch(TargetState now) {
    long epoch =
        1
            + Math.max(
                store.newestEpoch(),
                now.records().stream().mapToLong(CommitRecord::epoch).max().orElse(0));
    store.reserveEpoch(epoch);
    target.position();
    return epoch;
  }

  /** Claims, marker, record: a crash between any two leaves what the next run can go on from. */
  private Marker takeOver(Marker base, Replica replica, TargetState now) {
    guard.claim(target, now, replica.lineage());
    store.write(base.with(replica));
    if (!keepsRecord) {
      return base.with(replica);
    }
    boolean isNew = replica.revision() == Replica.UNRECORDED;
    Replica recorded = isNew ? replica.atRevision(nextRevision(replica, base.epoch())) : replica;
    target.fence(CommitRecord.of(recorded, submission, base.epoch()));
    if (isNew) {
      store.write(base.with(recorded));
    }
    return base.with(recorded);
  }

  private long nextRevision(Replica replica, long epoch) {
    return keepsRecord
        ? Math.max(replica.revision(), epoch << REVISION_BITS_PER_EPOCH) + 1
        : Replica.UNRECORDED;
  }

  private void checkTarget(TargetState now) {
    Replica replica = replica().orElse(null);
    guard.observe(now, replica != null);
    if (replica == null) {
      return;
    }
    CommitRecord record = now.recordOf(replica).filter(any -> keepsRecord).orElse(null);
    if (record != null && record.epoch() > marker.epoch()) {
      throw superseded();
    } else if (keepsRecord && !now.keepsRecord()) {
      throw new EspelhoException(
          EspelhoException.Kind.LOST_POSITION,
          "The commit record can no longer be read, so the target may have been restored. Run check for the remedy.");
    }
    Findings findings = new Findings();
    new ResumeRules(untrusting, state, now).checkStillOurs(replica, findings);
    findings.stopOnProblems(EspelhoException.Kind.LOST_POSITION);
    foundRevision = record == null ? Replica.UNRECORDED : record.revision();
    if (record != null && record.epoch() < marker.epoch()) {
      // A failover lost the takeover, and no commit.
      target.fence(CommitRecord.of(replica, submission, marker.epoch()));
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

  private Optional<Marker> readUnlessSuperseded() {
    Optional<Marker> found = store.read();
    String owner = found.map(Marker::owner).orElse(submission.owner());
    if (!owner.equals(submission.owner()) && !owner.equals(submission.predecessor())) {
      throw superseded();
    }
    return found;
  }

  private EspelhoException superseded() {
    return new EspelhoException(
        EspelhoException.Kind.SUPERSEDED,
        "Another copy of pipeline "
            + submission.pipeline()
            + " has taken over its tables, so this one has stopped."
            + " If that copy should not run, stop it and submit the pipeline again.");
  }

  /**
   * A higher reservation counts too: its committer has read the marker, and will go on from that.
   */
  private void checkStillCurrent() {
    if (readUnlessSuperseded()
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
