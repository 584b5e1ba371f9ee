package espelho.flink.compat;

import espelho.model.EspelhoException;
import java.util.Optional;
import org.apache.flink.runtime.client.JobCancellationException;
import org.apache.flink.runtime.jobmanager.scheduler.NoResourceAvailableException;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.SerializedThrowable;

/** Classifies a job's failure, however Flink wrapped or serialized it on its way to the client. */
public final class JobFailures {

  private JobFailures() {}

  public static boolean isCancellation(Throwable failure) {
    return ExceptionUtils.findThrowable(failure, JobCancellationException.class).isPresent();
  }

  /** Whether a restart in the same process cannot help: an Error, or the TaskManager is lost. */
  public static boolean isCrash(Throwable failure) {
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      Throwable original = SerializedThrowable.get(cause, JobFailures.class.getClassLoader());
      if (original instanceof Error || original instanceof NoResourceAvailableException) {
        return true;
      }
    }
    return false;
  }

  /** The message of the outermost {@link EspelhoException} among the causes. */
  public static Optional<String> explanation(Throwable failure) {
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
