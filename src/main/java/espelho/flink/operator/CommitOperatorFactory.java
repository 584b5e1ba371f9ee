package espelho.flink.operator;

import espelho.flink.compat.EarlyCheckpointCoordinator;
import java.time.Duration;
import org.apache.flink.api.common.operators.ProcessingTimeService;
import org.apache.flink.streaming.api.operators.AbstractStreamOperatorFactory;
import org.apache.flink.streaming.api.operators.OneInputStreamOperatorFactory;
import org.apache.flink.streaming.api.operators.StreamOperator;
import org.apache.flink.streaming.api.operators.StreamOperatorParameters;

/** Creates the {@link CommitOperator}, with a pacer that can trigger checkpoints. */
public final class CommitOperatorFactory extends AbstractStreamOperatorFactory<Void>
    implements OneInputStreamOperatorFactory<StreamMessage, Void>,
        EarlyCheckpointCoordinator.OperatorFactory<Void> {
  private static final long serialVersionUID = 1L;

  private final CommitOperator.Setup setup;
  private final long readerBudgetBytes;

  public CommitOperatorFactory(CommitOperator.Setup setup, long readerBudgetBytes) {
    this.setup = setup;
    this.readerBudgetBytes = readerBudgetBytes;
  }

  // Flink lets the caller choose the type, and asks for a StreamOperator.
  @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
  @Override
  public <T extends StreamOperator<Void>> T createStreamOperator(
      StreamOperatorParameters<Void> parameters) {
    ProcessingTimeService time = parameters.getProcessingTimeService();
    CheckpointPacer.Timer timer = (delay, task) -> schedule(time, delay, task);
    CheckpointPacer pacer =
        new CheckpointPacer(readerBudgetBytes, checkpointTrigger(parameters), timer);
    CommitOperator operator = new CommitOperator(setup, pacer);
    operator.setProcessingTimeService(parameters.getProcessingTimeService());
    operator.setup(
        parameters.getContainingTask(), parameters.getStreamConfig(), parameters.getOutput());
    return (T) operator;
  }

  // Flink fails the task if a timer fails, and drops its timers when the task ends.
  @SuppressWarnings("FutureReturnValueIgnored")
  private static void schedule(ProcessingTimeService time, Duration delay, Runnable task) {
    time.registerTimer(time.getCurrentProcessingTime() + delay.toMillis(), now -> task.run());
  }

  @Override
  public Class<CommitOperator> getStreamOperatorClass(ClassLoader loader) {
    return CommitOperator.class;
  }
}
