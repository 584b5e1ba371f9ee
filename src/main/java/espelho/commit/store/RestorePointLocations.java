package espelho.commit.store;

import org.jspecify.annotations.Nullable;

/**
 * Where to find the Flink state of the job that last owned the pipeline, in order of preference.
 *
 * @param owner that job's submission; with {@code jobId} it names the checkpoint directory
 * @param stopSavepoint set if the job was stopped with a savepoint, which deletes its checkpoints
 * @param restoredFrom the restore point that the job started from
 */
public record RestorePointLocations(
    String owner, String jobId, @Nullable String stopSavepoint, @Nullable String restoredFrom) {

  public RestorePointLocations withStopSavepoint(String savepoint) {
    return new RestorePointLocations(owner, jobId, savepoint, restoredFrom);
  }
}
