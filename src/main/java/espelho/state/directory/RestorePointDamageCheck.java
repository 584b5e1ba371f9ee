package espelho.state.directory;

import espelho.commit.store.RestorePointLocations;
import espelho.flink.compat.CheckpointMetadataFile;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import org.apache.flink.core.fs.Path;

/**
 * Checks restore points before submission, since Flink finds damage only once the job is running.
 */
public final class RestorePointDamageCheck {

  private RestorePointDamageCheck() {}

  /**
   * Why a restore point cannot be restored, if so. Checks only that its files exist at full length.
   */
  public static Optional<String> findDamage(String restorePoint) throws IOException {
    try {
      for (CheckpointMetadataFile.StateFile file :
          CheckpointMetadataFile.read(restorePoint).stateFiles()) {
        Path path = file.path();
        if (!StateFiles.exists(path)) {
          return Optional.of("its state file " + path + " is missing");
        }
        if (StateFiles.length(path) < file.bytes()) {
          return Optional.of("its state file " + path + " is cut short");
        }
      }
      return Optional.empty();
    } catch (IOException e) {
      if (isOutage(restorePoint, e)) {
        throw e;
      }
      return Optional.of(String.valueOf(e.getMessage()));
    }
  }

  /** Whether a failure to read a restore point is the store's, and may clear by itself. */
  public static boolean isOutage(String restorePoint, IOException failure) {
    Path path = new Path(restorePoint);
    return !(failure instanceof FileNotFoundException)
        && !(failure instanceof CheckpointMetadataFile.DamagedException)
        && StateFiles.isOutage(path, failure);
  }

  /** The job's restore points that may precede {@code newest}, latest first. */
  public static List<String> olderThan(String newest, RestorePointLocations job)
      throws IOException {
    Path folder = RestorePointFinder.isCheckpoint(newest) ? new Path(newest).getParent() : null;
    List<String> found = RestorePointFinder.restoreCandidates(folder, job);
    return found.subList(found.indexOf(newest) + 1, found.size());
  }
}
