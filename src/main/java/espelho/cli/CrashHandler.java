package espelho.cli;

import espelho.job.FailureMessages;
import java.util.Arrays;

/**
 * Ends a process of Espelho's own with {@link ExitStatus#FAILED} when it cannot be trusted to go
 * on. Halting is safe, as the next run resumes from the last checkpoint. The launcher's flags do
 * the same for an exhausted heap, where no Java code can be relied on to run.
 */
final class CrashHandler {

  private CrashHandler() {}

  /** From now on an uncaught Error does so on any thread, and any uncaught failure on this one. */
  static void endTheProcess() {
    Thread command = Thread.currentThread();
    Thread.setDefaultUncaughtExceptionHandler(
        (thread, failure) -> {
          try {
            System.err.println(
                "Thread " + thread.getName() + ": " + FailureMessages.explain(failure));
          } finally {
            if (failure instanceof Error || thread.equals(command)) {
              Runtime.getRuntime().halt(ExitStatus.FAILED);
            }
          }
        });
  }

  /**
   * For a shutdown hook. Flink answers a fatal error with {@code System.exit} and a status of its
   * own, which a hook can tell from a signal only by the thread that waits in that call.
   */
  static void haltIfExitWasCalled(Thread unlessBy) {
    Thread.getAllStackTraces()
        .forEach(
            (thread, stack) -> {
              if (!thread.equals(unlessBy) && Arrays.stream(stack).anyMatch(CrashHandler::isExit)) {
                System.err.println(
                    "Thread "
                        + thread.getName()
                        + " ended the process after a fatal error. Run it again to resume;"
                        + " with ESPELHO_LOG_LEVEL=ERROR, Flink logs the cause.");
                Runtime.getRuntime().halt(ExitStatus.FAILED);
              }
            });
  }

  private static boolean isExit(StackTraceElement frame) {
    return frame.getClassName().equals(Runtime.class.getName())
        && frame.getMethodName().equals("exit");
  }
}
