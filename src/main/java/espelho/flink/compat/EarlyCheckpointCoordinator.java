package espelho.flink.compat;

import java.util.concurrent.CompletableFuture;
import org.apache.flink.runtime.checkpoint.CheckpointCoordinator;
import org.apache.flink.runtime.jobgraph.OperatorID;
import org.apache.flink.runtime.operators.coordination.OperatorCoordinator;
import org.apache.flink.runtime.operators.coordination.OperatorEvent;
import org.apache.flink.runtime.operators.coordination.OperatorEventGateway;
import org.apache.flink.streaming.api.operators.CoordinatedOperatorFactory;
import org.apache.flink.streaming.api.operators.StreamOperatorParameters;
import org.jspecify.annotations.Nullable;

/**
 * Lets an operator trigger a checkpoint, for which Flink has no public API: the operator sends an
 * event to this coordinator in the JobManager. It has no state, since a lost request only leaves
 * the rows to the next periodic checkpoint.
 */
public final class EarlyCheckpointCoordinator implements OperatorCoordinator {
  /** Implemented by an operator's factory to give that operator this coordinator. */
  public interface OperatorFactory<T> extends CoordinatedOperatorFactory<T> {
    @Override
    default OperatorCoordinator.Provider getCoordinatorProvider(String name, OperatorID operator) {
      return new Provider(operator);
    }

    /** Returns the action with which the operator requests a checkpoint, from any thread. */
    default Runnable checkpointTrigger(StreamOperatorParameters<T> parameters) {
      OperatorEventGateway gateway =
          parameters
              .getOperatorEventDispatcher()
              .getOperatorEventGateway(parameters.getStreamConfig().getOperatorID());
      return () -> gateway.sendEventToCoordinator(new Request());
    }
  }

  private record Request() implements OperatorEvent {}

  private record Provider(OperatorID operator) implements OperatorCoordinator.Provider {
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

  // Triggered as periodic, because Flink declines those while the job is stopping with a savepoint.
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
