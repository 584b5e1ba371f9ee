package espelho.cli;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** A request to stop, as from Ctrl-C or SIGTERM, that a command gets time to honour. */
public final class StopSignal {

  private static final Duration GRACE = Duration.ofSeconds(45);

  private final CompletableFuture<Void> requested = new CompletableFuture<>();
  private final CompletableFuture<Integer> exitStatus = new CompletableFuture<>();

  private volatile boolean heeded;

  /** The one thread that may end the process. */
  private final Thread command = Thread.currentThread();

  /**
   * Raised when the JVM is told to end. It waits for a command that heeds it, and takes its status.
   */
  static StopSignal onShutdown() {
    StopSignal signal = new StopSignal();
    Runtime.getRuntime().addShutdownHook(new Thread(signal::shutDown, "espelho-stop"));
    return signal;
  }

  private void shutDown() {
    CrashHandler.haltIfExitWasCalled(command);
    if (heeded && !exitStatus.isDone()) {
      request();
      int status =
          exitStatus
              .completeOnTimeout(ExitStatus.FAILED, GRACE.toMillis(), TimeUnit.MILLISECONDS)
              .join();
      CrashHandler.haltIfExitWasCalled(command);
      Runtime.getRuntime().halt(status);
    }
  }

  public void request() {
    requested.complete(null);
  }

  CompletableFuture<Void> requested() {
    heeded = true;
    return requested;
  }

  void exit(int status) {
    exitStatus.complete(status);
    System.exit(status);
  }
}
