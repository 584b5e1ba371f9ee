package espelho.flink.operator;

import java.util.concurrent.CompletableFuture;
import org.apache.flink.runtime.checkpoint.CheckpointCoordinator;
import org.apache.flink.runtime.jobgraph.OperatorID;
import org.apache.flink.runtime.operators.coordination.OperatorCoordinator;
import org.apache.flink.runtime.operators.coordination.OperatorEvent;
import org.jspecify.annotations.Nullable;

/**
 * Runs in the JobManager, and starts a checkpoint when the {@link CheckpointPacer} asks. It has no
 * state: a request that is lost only leaves the rows to the next periodic checkpoint.
 */
final class EarlyCheckpointCoordinator implements OperatorCoordinator {
  record Request() implements OperatorEvent {}

  record Provider(OperatorID operator) implements OperatorCoordinator.Provider {
    @Override
    public OperatorID getOperatorId() {
      return operator;
    }

    @Override
    public OperatorCoordinator create(Context context) {
      return new EarlyCheckpointCoordinator(context);
    }
  }

  private final Context context;

  private EarlyCheckpointCoordinator(Context context) {
    this.context = context;
  }

  // As a periodic one, which Flink turns down while the job is stopping with a savepoint.
  @SuppressWarnings("FutureReturnValueIgnored")
  @Override
  public void handleEventFromOperator(int subtask, int attempt, OperatorEvent request) {
    CheckpointCoordinator checkpoints = context.getCheckpointCoordinator();
    if (checkpoints != null) {
      checkpoints.triggerCheckpoint(/* isPeriodic= */ true);
    }
  }

  @Override
  public void checkpointCoordinator(long checkpointId, CompletableFuture<byte[]> state) {
    state.complete(new byte[0]);
  }

  @Override
  public void start() {}

  @Override
  public void close() {}

  @Override
  public void notifyCheckpointComplete(long checkpointId) {}

  @Override
  public void resetToCheckpoint(long checkpointId, byte @Nullable [] state) {}

  @Override
  public void subtaskReset(int subtask, long checkpointId) {}

  @Override
  public void executionAttemptFailed(int subtask, int attempt, @Nullable Throwable reason) {}

  @Override
  public void executionAttemptReady(int subtask, int attempt, SubtaskGateway gateway) {}
}
