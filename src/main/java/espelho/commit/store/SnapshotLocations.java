package espelho.commit.store;

import org.jspecify.annotations.Nullable;

/**
 * Where to look for the state of the job that last owned the pipeline, best first.
 *
 * @param owner that job's submission, which with its id names the folder of its checkpoints
 * @param stopSavepoint set when it was asked to stop with a savepoint, which deletes checkpoints
 * @param restoredFrom what it started from
 */
public record SnapshotLocations(
    String owner, String jobId, @Nullable String stopSavepoint, @Nullable String restoredFrom) {

  public SnapshotLocations stoppingAt(String savepoint) {
    return new SnapshotLocations(owner, jobId, savepoint, restoredFrom);
  }
}
