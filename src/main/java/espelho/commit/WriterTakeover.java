package espelho.commit;

import espelho.commit.resume.JobSubmission;
import espelho.commit.resume.MarkerRules;
import espelho.commit.resume.ResumeRequest;
import espelho.commit.resume.ResumeRules;
import espelho.commit.resume.TargetState;
import espelho.commit.store.CommitRecord;
import espelho.commit.store.Marker;
import espelho.commit.store.MarkerStore;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.ServerPosition;
import espelho.commit.store.SnapshotLocations;
import espelho.commit.store.StateStore;
import espelho.commit.store.TableProgress;
import espelho.model.EspelhoException;
import espelho.model.Findings;
import espelho.model.TableName;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * How a committer gets its {@link WriterLease}: it checks that the target is as the marker
 * remembers, and puts a new epoch in the marker and in the commit record. Every step is safe to
 * repeat.
 */
final class WriterTakeover {
  /** The marker as this committer wrote it, and whether the target keeps a commit record. */
  record Result(Marker marker, boolean keepsRecord) {}

  private final JobSubmission submission;
  private final CommitTarget target;
  private final StateStore state;
  private final MarkerStore store;
  private final TableClaimGuard guard;

  WriterTakeover(
      JobSubmission submission,
      CommitTarget target,
      StateStore state,
      MarkerStore store,
      TableClaimGuard guard) {
    this.submission = submission;
    this.target = target;
    this.state = state;
    this.guard = guard;
    this.store = store;
  }

  /** What stands for the marker of a pipeline that has never run. */
  Marker blankMarker() {
    return new Marker(submission.owner(), 0, List.of(), null);
  }

  /** Takes the locks, a new epoch and, if there is a replica to go on with, its tables. */
  Result take(SnapshotLocations job, Consumer<@Nullable ReplicaState> accept) {
    readUnlessSuperseded();
    target.acquire(submission.owner());
    Marker found = readUnlessSuperseded().orElseGet(this::blankMarker);
    TargetState now = target.inspect();
    ReplicaState replica = plan(found, now);
    accept.accept(replica);
    Marker owned =
        new Marker(submission.owner(), reserveEpoch(now), found.retiredSuffixes(), found.replica());
    guard.observe(now, replica != null);
    if (replica == null) {
      store.write(owned);
      return new Result(owned, now.keepsRecord());
    }
    ReplicaState ours =
        withReleasedPublications(replica, found)
            .takenOverBy(job, submission.sourceIdentity(), now.server());
    return new Result(claim(owned, ours, now, now.keepsRecord()), now.keepsRecord());
  }

  /** Claims, marker, record: a crash between any two leaves what the next run can go on from. */
  Marker claim(Marker base, ReplicaState replica, TargetState now, boolean keepsRecord) {
    guard.claim(now, replica.lineage());
    store.write(base.with(replica));
    if (!keepsRecord) {
      return base.with(replica);
    }
    boolean isNew = !replica.isRecorded();
    ReplicaState recorded =
        isNew ? replica.atRevision(replica.nextRevision(base.epoch())) : replica;
    fence(recorded, base.epoch());
    if (isNew) {
      store.write(base.with(recorded));
    }
    return base.with(recorded);
  }

  /** Stores the commit record under this epoch. Only for a target that keeps a record. */
  void fence(ReplicaState replica, long epoch) {
    ((SupportsCommitRecord) target).fence(submission.commitRecord(replica, epoch));
  }

  Optional<Marker> readUnlessSuperseded() {
    Optional<Marker> found = store.read();
    if (found.filter(submission::isSupersededIn).isPresent()) {
      throw superseded();
    }
    return found;
  }

  EspelhoException superseded() {
    return new EspelhoException(
        EspelhoException.Kind.SUPERSEDED,
        "Another copy of pipeline "
            + submission.pipeline()
            + " has taken over its tables, so this one has stopped."
            + " If that copy should not run, stop it and submit the pipeline again.");
  }

  private @Nullable ReplicaState plan(Marker found, TargetState now) {
    // The user's word holds for the takeover alone, and so does a rewind, which needs a new job.
    boolean takingOver = !found.owner().equals(submission.owner());
    ResumeRequest request =
        takingOver ? submission.request() : submission.request().with(ResumeRequest.Trust.NOTHING);
    ResumeRules rules = new ResumeRules(request, state, now);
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
    ReplicaState replica = rules.plan(found, false, findings).replica();
    findings.stopOnProblems(EspelhoException.Kind.LOST_POSITION);
    return replica;
  }

  /**
   * Release 0.1.0, whose marker has no baselines, dropped a staging table as it published it. If it
   * died just then, that is the only trace.
   */
  private ReplicaState withReleasedPublications(ReplicaState replica, Marker found) {
    Map<TableName, TableProgress> stored =
        found.replicaOf(submission.suffix()).map(ReplicaState::tables).orElse(Map.of());
    return replica.withEachTable(
        (source, table) -> {
          TableProgress before = stored.get(source);
          return table.stage() == TableProgress.Stage.PUBLISHING
                  && before != null
                  && before.baseline() == null
                  && target instanceof SupportsStagedLoads staging
                  && !staging.hasAside(source)
              ? table.at(TableProgress.Stage.LIVE)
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
}
