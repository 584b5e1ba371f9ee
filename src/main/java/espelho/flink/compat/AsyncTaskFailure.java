package espelho.flink.compat;

import java.util.function.Consumer;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;

/** Lets an operator's background thread fail the task that runs the operator. */
public final class AsyncTaskFailure {

  private AsyncTaskFailure() {}

  public static Consumer<Throwable> handlerFor(AbstractStreamOperator<?> operator) {
    return operator.getContainingTask().getEnvironment()::failExternally;
  }
}
