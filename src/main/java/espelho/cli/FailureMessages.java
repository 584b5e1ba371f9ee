package espelho.cli;

import espelho.model.EspelhoException;
import java.util.Optional;
import org.apache.flink.runtime.jobmanager.scheduler.NoResourceAvailableException;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.SerializedThrowable;

/** Puts a failure into words, wherever in Flink it was wrapped or serialized. */
final class FailureMessages {

  private FailureMessages() {}

  /** Espelho's own explanation if there is one. Anything else is a fault, and keeps its trace. */
  static String explain(Throwable failure) {
    return explanation(failure)
        .orElseGet(() -> "Failed unexpectedly: " + ExceptionUtils.stringifyException(failure));
  }

  static String inOneLine(Throwable failure) {
    return explanation(failure)
        .orElseGet(
            () -> {
              Throwable root = failure;
              while (root.getCause() != null) {
                root = root.getCause();
              }
              return root.toString();
            });
  }

  /** Whether a restart within this process is no cure: an Error, or the loss of its TaskManager. */
  static boolean isCrash(Throwable failure) {
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      Throwable original = SerializedThrowable.get(cause, FailureMessages.class.getClassLoader());
      if (original instanceof Error || original instanceof NoResourceAvailableException) {
        return true;
      }
    }
    return false;
  }

  private static Optional<String> explanation(Throwable failure) {
    String prefix = EspelhoException.class.getName() + ": ";
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      String message = String.valueOf(cause.getMessage());
      if (cause instanceof EspelhoException) {
        return Optional.of(message);
      }
      if (cause instanceof SerializedThrowable serialized
          && serialized.getOriginalErrorClassName().equals(EspelhoException.class.getName())) {
        return Optional.of(
            message.startsWith(prefix) ? message.substring(prefix.length()) : message);
      }
    }
    return Optional.empty();
  }
}
