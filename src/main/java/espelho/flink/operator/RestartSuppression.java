package espelho.flink.operator;

import espelho.model.EspelhoException;
import java.util.Optional;
import org.apache.flink.runtime.execution.SuppressRestartsException;

/** Tells Flink which failures a restart cannot mend. */
public final class RestartSuppression {

  private RestartSuppression() {}

  /**
   * What to throw for a failure: a stop if it is explained and lasting, else a cause to restart.
   */
  public static RuntimeException decide(Throwable failure) {
    Optional<EspelhoException> explained = EspelhoException.findIn(failure);
    if (explained.isPresent()) {
      return explained.get().isTransient()
          ? explained.get()
          : new SuppressRestartsException(explained.get());
    }
    return failure instanceof RuntimeException unchecked
        ? unchecked
        : new IllegalStateException(failure);
  }
}
