package espelho.job;

import espelho.flink.compat.JobFailures;
import org.apache.flink.util.ExceptionUtils;

/** Turns a failure into a message for the user, however Flink has wrapped or serialized it. */
public final class FailureMessages {

  private FailureMessages() {}

  /** The message of the EspelhoException among its causes, or else its stack trace. */
  public static String explain(Throwable failure) {
    return JobFailures.explanation(failure)
        .orElseGet(() -> "Failed unexpectedly: " + ExceptionUtils.stringifyException(failure));
  }

  /** That message, or else the root cause's. */
  public static String inOneLine(Throwable failure) {
    Throwable root = failure;
    while (root.getCause() != null) {
      root = root.getCause();
    }
    return JobFailures.explanation(failure).orElseGet(root::toString);
  }
}
