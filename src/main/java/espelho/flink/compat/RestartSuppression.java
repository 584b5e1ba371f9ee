package espelho.flink.compat;

import espelho.model.EspelhoException;
import java.util.Optional;
import org.apache.flink.runtime.execution.SuppressRestartsException;

/** Stops Flink from restarting the job after a failure that a restart cannot fix. */
public final class RestartSuppression {

  private RestartSuppression() {}

  /**
   * Returns the exception to throw: one that ends the job if the failure is a non-transient {@link
   * EspelhoException}, and otherwise one that lets Flink restart it.
   */
  public static RuntimeException classify(Throwable failure) {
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
