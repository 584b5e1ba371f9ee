package espelho.flink.compat;

import java.util.Optional;
import org.apache.flink.runtime.checkpoint.CheckpointOptions;
import org.apache.flink.runtime.checkpoint.SavepointType;
import org.apache.flink.runtime.state.filesystem.AbstractFsCheckpointStorageAccess;

/** Lets an operator recognize the savepoint that its job is stopping with. */
public final class StopSavepoint {

  private StopSavepoint() {}

  /** The savepoint's directory. Empty for a checkpoint, or a savepoint that the job outlives. */
  public static Optional<String> pathOf(CheckpointOptions options) {
    return options.getCheckpointType() instanceof SavepointType type && type.isSynchronous()
        ? Optional.of(
            AbstractFsCheckpointStorageAccess.decodePathFromReference(options.getTargetLocation())
                .toString())
        : Optional.empty();
  }
}
