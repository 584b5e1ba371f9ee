package espelho.flink.compat;

import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.core.fs.Path;
import org.apache.flink.runtime.checkpoint.Checkpoints;
import org.apache.flink.runtime.checkpoint.OperatorSubtaskState;
import org.apache.flink.runtime.checkpoint.metadata.CheckpointMetadata;
import org.apache.flink.runtime.state.IncrementalRemoteKeyedStateHandle;
import org.apache.flink.runtime.state.KeyGroupsStateHandle;
import org.apache.flink.runtime.state.OperatorStateHandle;
import org.apache.flink.runtime.state.StateObject;
import org.apache.flink.runtime.state.filesystem.AbstractFsCheckpointStorageAccess;
import org.apache.flink.runtime.state.filesystem.FileStateHandle;

/** The {@code _metadata} file of a checkpoint or savepoint, read without opening any state. */
public final class CheckpointMetadataFile {

  /** A file that the snapshot refers to, with the length that it should have. */
  public record StateFile(Path path, long bytes) {}

  /** The file's content is at fault, and not the way to it. */
  public static final class DamagedException extends IOException {
    private static final long serialVersionUID = 1L;

    DamagedException(Exception cause) {
      super("its _metadata file is empty, cut short or unreadable", cause);
    }
  }

  private final List<OperatorSubtaskState> subtasks;

  private CheckpointMetadataFile(CheckpointMetadata metadata) {
    subtasks =
        metadata.getOperatorStates().stream()
            .flatMap(operator -> operator.getStates().stream())
            .toList();
  }

  /**
   * The file's path, given that or the snapshot's folder. Flink must be given the file: on some
   * object stores a folder looks like an empty file, which it would read as the metadata.
   */
  public static String pathIn(String snapshot) {
    String name = AbstractFsCheckpointStorageAccess.METADATA_FILE_NAME;
    Path path = new Path(snapshot);
    return path.getName().equals(name) ? snapshot : new Path(path, name).toString();
  }

  /**
   * Throws {@link FileNotFoundException} if the snapshot has no such file, and {@link
   * DamagedException} if it has been read and is not valid.
   */
  public static CheckpointMetadataFile read(String snapshot) throws IOException {
    String pointer = pathIn(snapshot);
    byte[] bytes;
    try (InputStream in =
        AbstractFsCheckpointStorageAccess.resolveCheckpointPointer(pointer)
            .getMetadataHandle()
            .openInputStream()) {
      bytes = in.readAllBytes();
    } catch (RuntimeException fromAnObjectStore) {
      throw new IOException(fromAnObjectStore.getMessage(), fromAnObjectStore);
    }
    try {
      return new CheckpointMetadataFile(
          Checkpoints.loadCheckpointMetadata(
              new DataInputStream(new ByteArrayInputStream(bytes)),
              CheckpointMetadataFile.class.getClassLoader(),
              pointer));
    } catch (IOException | RuntimeException e) {
      throw new DamagedException(e);
    }
  }

  /** The names of the managed, non-keyed states of all operators. */
  public Stream<String> operatorStateNames() {
    return subtasks.stream()
        .flatMap(subtask -> subtask.getManagedOperatorState().stream())
        .flatMap(handle -> handle.getStateNameToPartitionOffsets().keySet().stream());
  }

  public List<StateFile> stateFiles() {
    return subtasks.stream()
        .flatMap(subtask -> subtask.getDiscardables().stream())
        .flatMap(CheckpointMetadataFile::filesOf)
        .toList();
  }

  private static Stream<StateFile> filesOf(StateObject state) {
    if (state instanceof OperatorStateHandle operator) {
      return filesOf(operator.getDelegateStateHandle());
    } else if (state instanceof KeyGroupsStateHandle keyed) {
      return filesOf(keyed.getDelegateStateHandle());
    } else if (state instanceof IncrementalRemoteKeyedStateHandle incremental) {
      return incremental.streamSubHandles().flatMap(CheckpointMetadataFile::filesOf);
    }
    return state instanceof FileStateHandle file
        ? Stream.of(new StateFile(file.getFilePath(), file.getStateSize()))
        : Stream.empty();
  }
}
