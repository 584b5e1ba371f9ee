package espelho.flink.compat;

import java.util.Optional;
import java.util.function.Consumer;
import org.apache.flink.runtime.checkpoint.CheckpointOptions;
import org.apache.flink.runtime.checkpoint.SavepointType;
import org.apache.flink.runtime.state.filesystem.AbstractFsCheckpointStorageAccess;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;

/** What the committer needs from its task, and Flink's operator API does not offer. */
public final class CommitterTaskInternals {

  private CommitterTaskInternals() {}

  /** The directory of the savepoint that the job is stopping with; empty for other snapshots. */
  public static Optional<String> stopSavepoint(CheckpointOptions options) {
    return options.getCheckpointType() instanceof SavepointType type && type.isSynchronous()
        ? Optional.of(
            AbstractFsCheckpointStorageAccess.decodePathFromReference(options.getTargetLocation())
                .toString())
        : Optional.empty();
  }

  public static boolean isSavepoint(CheckpointOptions options) {
    return options.getCheckpointType().isSavepoint();
  }

  /** Lets an operator's background thread fail the task that runs the operator. */
  public static Consumer<Throwable> failureHandler(AbstractStreamOperator<?> operator) {
    return operator.getContainingTask().getEnvironment()::failExternally;
  }
}
