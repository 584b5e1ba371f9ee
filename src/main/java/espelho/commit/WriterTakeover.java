package espelho.commit;

import espelho.commit.resume.JobSubmission;
import espelho.commit.resume.MarkerRules;
import espelho.commit.resume.ResumeRequest;
import espelho.commit.resume.ResumeRules;
import espelho.commit.resume.TargetState;
import espelho.commit.store.CommitRecord;
import espelho.commit.store.Marker;
import espelho.commit.store.MarkerStore;
import espelho.commit.store.MarkerTableEntry;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.RestorePointLocations;
import espelho.commit.store.StateStore;
import espelho.commit.store.TargetWalPosition;
import espelho.commit.target.CommitTarget;
import espelho.commit.target.CommitTarget.SupportsCommitRecord;
import espelho.commit.target.CommitTarget.SupportsIndexRebuilds;
import espelho.commit.target.CommitTarget.SupportsStagedLoads;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.model.TableName;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Obtains a {@link WriterLease} when a committer starts: checks the target against the marker, then
 * writes a new epoch to the marker and the commit record. Every step is idempotent.
 */
record WriterTakeover(
    JobSubmission submission,
    CommitTarget target,
    StateStore stateStore,
    MarkerStore markers,
    TableClaimGuard guard) {
  /** The marker as this committer wrote it, and whether the target keeps a commit record. */
  record Result(Marker marker, boolean keepsRecord) {}

  /** The placeholder marker of a pipeline that has never run. */
  Marker blankMarker() {
    return new Marker(submission.owner(), 0, List.of(), null);
  }

  /** Acquires the locks and a new epoch, and claims the tables if there is a replica to resume. */
  Result takeOver(RestorePointLocations restorePoints, Consumer<@Nullable ReplicaState> accept) {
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
      markers.write(owned);
      return new Result(owned, now.keepsRecord());
    }
    // A job that restarts keeps what it has learned of its source since it was submitted.
    Map<String, String> identity =
        found.owner().equals(submission.owner())
            ? replica.sourceIdentity()
            : submission.sourceIdentity();
    ReplicaState ours =
        detectLegacyPublications(replica, found).takenOverBy(restorePoints, identity, now.server());
    return new Result(claimAndFence(owned, ours, now, now.keepsRecord()), now.keepsRecord());
  }

  /**
   * Writes the claims, the marker and the commit record, in an order from which the next run can
   * resume after a crash between any two.
   */
  Marker claimAndFence(Marker base, ReplicaState planned, TargetState now, boolean keepsRecord) {
    // A restored target may lack indexes that the last marker did not name.
    ReplicaState replica =
        target instanceof SupportsIndexRebuilds database
            ? planned.with(planned.stats().withMissingIndexes(database.missingIndexes()))
            : planned;
    guard.claim(now, replica.lineage());
    markers.write(base.withReplica(replica));
    if (!keepsRecord) {
      return base.withReplica(replica);
    }
    boolean isNew = !replica.isRecorded();
    ReplicaState recorded =
        isNew ? replica.withRevision(replica.nextRevision(base.epoch())) : replica;
    fence(recorded, base.epoch());
    if (isNew) {
      markers.write(base.withReplica(recorded));
    }
    return base.withReplica(recorded);
  }

  /** Stores the commit record under this epoch. Only for a target that keeps a record. */
  void fence(ReplicaState replica, long epoch) {
    ((SupportsCommitRecord) target).fence(submission.commitRecord(replica, epoch));
  }

  Optional<Marker> readUnlessSuperseded() {
    Optional<Marker> found = markers.read();
    if (found.filter(submission::isSupersededIn).isPresent()) {
      throw superseded();
    }
    return found;
  }

  EspelhoException superseded() {
    return new EspelhoException(
        EspelhoException.Kind.SUPERSEDED,
        "Another copy of pipeline %s has taken over its tables, so this one has stopped. If that copy should not run, stop it and submit the pipeline again."
            .formatted(submission.pipeline()));
  }

  private @Nullable ReplicaState plan(Marker found, TargetState now) {
    // --trust-target applies only to the job's first takeover, not to its restarts. So does
    // catching up after lost commits, which needs a new submission.
    boolean takingOver = !found.owner().equals(submission.owner());
    ResumeRequest request = takingOver ? submission.request() : submission.strictRequest();
    ResumeRules rules = new ResumeRules(request, stateStore, now);
    CheckFindings findings = new CheckFindings();
    TargetWalPosition trusted = submission.trustedServer();
    if (!takingOver) {
      found
          .replicaOf(submission.suffix())
          .ifPresent(replica -> rules.checkAfterReconnect(replica, findings));
    } else if (trusted != null) {
      MarkerRules.otherDatabase(trusted, now.server())
          .or(() -> MarkerRules.shorterHistory(trusted, now.server()))
          .ifPresent(reason -> findings.problem(reason, MarkerRules.SERVER_REMEDY));
    }
    ReplicaState replica = rules.plan(found, false, findings).replica();
    findings.throwIfProblems(EspelhoException.Kind.LOST_POSITION);
    return replica;
  }

  /**
   * Release 0.1.0, whose markers have no baselines, dropped a staging table while publishing it. If
   * it crashed just then, the missing table is the only sign that the load was published.
   */
  private ReplicaState detectLegacyPublications(ReplicaState replica, Marker found) {
    Map<TableName, MarkerTableEntry> stored =
        found.replicaOf(submission.suffix()).map(ReplicaState::tables).orElse(Map.of());
    return replica.withEachTable(
        (source, table) -> {
          MarkerTableEntry before = stored.get(source);
          return table.stage() == MarkerTableEntry.Stage.PUBLISHING
                  && before != null
                  && before.baseline() == null
                  && target instanceof SupportsStagedLoads staging
                  && !staging.hasStagingTable(source)
              ? table.withStage(MarkerTableEntry.Stage.LIVE)
              : table;
        });
  }

  /**
   * Reserves an epoch without relying on the file system's exclusive create. The epoch is used only
   * if the locks are still held after the reservation, so the next holder sees it and takes a
   * higher one.
   */
  private long reserveEpoch(TargetState now) {
    long recorded = now.records().stream().mapToLong(CommitRecord::epoch).max().orElse(0);
    long epoch = 1 + Math.max(markers.newestEpoch(), recorded);
    markers.reserveEpoch(epoch);
    target.position();
    return epoch;
  }
}
