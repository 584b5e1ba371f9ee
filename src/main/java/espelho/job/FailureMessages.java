package espelho.job;

import espelho.flink.compat.JobFailures;
import org.apache.flink.util.ExceptionUtils;

/** Puts a failure into words, wherever in Flink it was wrapped or serialized. */
public final class FailureMessages {

  private FailureMessages() {}

  /** Espelho's own explanation if there is one. Anything else is a fault, and keeps its trace. */
  public static String explain(Throwable failure) {
    return JobFailures.explanation(failure)
        .orElseGet(() -> "Failed unexpectedly: " + ExceptionUtils.stringifyException(failure));
  }

  static String inOneLine(Throwable failure) {
    return JobFailures.explanation(failure)
        .orElseGet(
            () -> {
              Throwable root = failure;
              while (root.getCause() != null) {
                root = root.getCause();
              }
              return root.toString();
            });
  }
}
