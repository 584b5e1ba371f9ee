package espelho.cli;

import espelho.job.FailureMessages;
import espelho.report.CommandOutcome;
import java.util.Arrays;
import java.util.Map;

/**
 * Halts an embedded run with {@link CommandOutcome#FAILED} after a fatal error. Halting is safe, as
 * the next run resumes from the last checkpoint. The launcher's JVM flags do the same for an
 * exhausted heap, where no Java code can be relied on to run.
 */
final class CrashHandler {

  private CrashHandler() {}

  /** Halts on an uncaught Error in any thread, and on any uncaught failure in this one. */
  static void install() {
    Thread command = Thread.currentThread();
    Thread.setDefaultUncaughtExceptionHandler(
        (thread, failure) -> {
          try {
            System.err.println(
                "Thread " + thread.getName() + ": " + FailureMessages.explain(failure));
          } finally {
            if (failure instanceof Error || thread.equals(command)) {
              Runtime.getRuntime().halt(CommandOutcome.FAILED.exitStatus);
            }
          }
        });
  }

  /**
   * Called from a shutdown hook. After a fatal error Flink calls {@code System.exit} with a status
   * of its own. A hook can tell that from a signal only by finding a thread inside that call.
   */
  static void haltIfExitWasCalled(Thread ignoredCaller) {
    for (Map.Entry<Thread, StackTraceElement[]> stack : Thread.getAllStackTraces().entrySet()) {
      Thread thread = stack.getKey();
      if (!thread.equals(ignoredCaller)
          && Arrays.stream(stack.getValue()).anyMatch(CrashHandler::isExit)) {
        System.err.println(
            "Thread "
                + thread.getName()
                + " ended the process after a fatal error. Run it again to resume; with ESPELHO_LOG_LEVEL=ERROR, Flink logs the cause.");
        Runtime.getRuntime().halt(CommandOutcome.FAILED.exitStatus);
      }
    }
  }

  private static boolean isExit(StackTraceElement frame) {
    return frame.getClassName().equals(Runtime.class.getName())
        && frame.getMethodName().equals("exit");
  }
}
