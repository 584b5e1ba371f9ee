package espelho.commit.resume;

import espelho.commit.store.CommitProgress;
import espelho.commit.store.CommitRecord;
import espelho.commit.store.Marker;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.ServerPosition;
import espelho.commit.store.SnapshotLocations;
import espelho.model.TableName;
import java.io.Serializable;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What the client knew when it submitted the job.
 *
 * @param owner random, and the same through all of the job's restarts
 * @param predecessor the marker's owner at that time, from whom alone this job may take over
 * @param resuming the tables for which the source was told to read no load
 * @param trustedServer where the target stood when the user vouched for it
 */
public record JobSubmission(
    ResumeRequest request,
    int generation,
    String owner,
    @Nullable String predecessor,
    Set<TableName> resuming,
    Map<String, String> sourceIdentity,
    @Nullable ServerPosition trustedServer)
    implements Serializable {

  public String pipeline() {
    return request.pipeline();
  }

  public String suffix() {
    return request.suffix();
  }

  /** By source name. */
  public Map<TableName, TableRequest> tables() {
    return request.tables();
  }

  /** Whether the marker belongs to a submission that this job may not take over from. */
  public boolean isSupersededIn(Marker marker) {
    return !marker.owner().equals(owner) && !marker.owner().equals(predecessor);
  }

  /** The state of a replica under this submission's suffix, before its first commit. */
  public ReplicaState newReplica(SnapshotLocations job, String lineage, ServerPosition server) {
    return new ReplicaState(
        suffix(),
        0,
        lineage,
        job,
        sourceIdentity,
        CommitProgress.START,
        server,
        GenerationPlanner.planned(tables()),
        ReplicaState.Pace.UNKNOWN,
        ReplicaState.UNRECORDED);
  }

  /** The commit record that this job stores for the replica. */
  public CommitRecord commitRecord(ReplicaState replica, long epoch) {
    return new CommitRecord(
        pipeline(),
        replica.suffix(),
        replica.lineage(),
        request.stateDir(),
        epoch,
        replica.revision(),
        replica.generation(),
        replica.frontier(),
        replica.sourceIdentity(),
        replica.tablesWithoutCounts());
  }
}
