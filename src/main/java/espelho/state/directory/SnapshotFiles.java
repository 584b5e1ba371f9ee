package espelho.state.directory;

import espelho.commit.store.SnapshotLocations;
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.flink.core.fs.Path;
import org.apache.flink.runtime.checkpoint.Checkpoints;
import org.apache.flink.runtime.checkpoint.metadata.CheckpointMetadata;
import org.apache.flink.runtime.state.IncrementalRemoteKeyedStateHandle;
import org.apache.flink.runtime.state.KeyGroupsStateHandle;
import org.apache.flink.runtime.state.OperatorStateHandle;
import org.apache.flink.runtime.state.StateObject;
import org.apache.flink.runtime.state.filesystem.AbstractFsCheckpointStorageAccess;
import org.apache.flink.runtime.state.filesystem.FileStateHandle;

/**
 * The files of a checkpoint or savepoint, which Flink finds damaged only once the job is running.
 */
public final class SnapshotFiles {

  private SnapshotFiles() {}

  /** What keeps a snapshot from being restored. Of its state files, only the lengths are read. */
  public static Optional<String> damage(String snapshot) {
    try {
      List<FileStateHandle> files =
          metadata(snapshot).getOperatorStates().stream()
              .flatMap(operator -> operator.getStates().stream())
              .flatMap(subtask -> subtask.getDiscardables().stream())
              .flatMap(SnapshotFiles::filesOf)
              .toList();
      for (FileStateHandle file : files) {
        Path path = file.getFilePath();
        if (!path.getFileSystem().exists(path)) {
          return Optional.of("its state file " + path + " is missing");
        }
        if (path.getFileSystem().getFileStatus(path).getLen() < file.getStateSize()) {
          return Optional.of("its state file " + path + " is cut short");
        }
      }
      return Optional.empty();
    } catch (IOException e) {
      return Optional.of(String.valueOf(e.getMessage()));
    }
  }

  /** The snapshots that a job may have left before its newest, the later ones first. */
  public static List<String> before(String newest, SnapshotLocations job) throws IOException {
    List<String> found = new ArrayList<>();
    if (StateDirectory.isCheckpoint(newest)) {
      Path folder = new Path(newest).getParent();
      FolderListing.namesIn(folder).stream()
          .filter(name -> name.matches("chk-\\d+"))
          .sorted(
              Comparator.comparingInt(String::length)
                  .thenComparing(Comparator.naturalOrder())
                  .reversed())
          .forEach(name -> found.add(new Path(folder, name).toString()));
    }
    Stream.of(job.stopSavepoint(), job.restoredFrom()).filter(Objects::nonNull).forEach(found::add);
    return found.subList(found.indexOf(newest) + 1, found.size());
  }

  /** Fails with {@link FileNotFoundException} if there is none. */
  static CheckpointMetadata metadata(String snapshot) throws IOException {
    try (DataInputStream in =
        new DataInputStream(
            new BufferedInputStream(
                AbstractFsCheckpointStorageAccess.resolveCheckpointPointer(snapshot)
                    .getMetadataHandle()
                    .openInputStream()))) {
      try {
        return Checkpoints.loadCheckpointMetadata(
            in, SnapshotFiles.class.getClassLoader(), snapshot);
      } catch (IOException | RuntimeException e) {
        throw new IOException("its _metadata file is empty, cut short or unreadable", e);
      }
    }
  }

  private static Stream<FileStateHandle> filesOf(StateObject state) {
    if (state instanceof OperatorStateHandle operator) {
      return filesOf(operator.getDelegateStateHandle());
    } else if (state instanceof KeyGroupsStateHandle keyed) {
      return filesOf(keyed.getDelegateStateHandle());
    } else if (state instanceof IncrementalRemoteKeyedStateHandle incremental) {
      return incremental.streamSubHandles().flatMap(SnapshotFiles::filesOf);
    }
    return state instanceof FileStateHandle file ? Stream.of(file) : Stream.empty();
  }
}
