package espelho.cli;

import espelho.report.CommandOutcome;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** A request to stop, as from Ctrl-C or SIGTERM, which gives the command time to end cleanly. */
public final class StopSignal {

  private static final Duration GRACE = Duration.ofSeconds(45);

  private final CompletableFuture<Void> requested = new CompletableFuture<>();
  private final CompletableFuture<Integer> exitStatus = new CompletableFuture<>();

  private volatile boolean observed;

  /** The command's thread: the only one that may call {@code System.exit}. */
  private final Thread command = Thread.currentThread();

  /**
   * A signal that the JVM's shutdown raises. If the command has called {@link #requested}, shutdown
   * waits for it and exits with its status.
   */
  static StopSignal onShutdown() {
    StopSignal signal = new StopSignal();
    Runtime.getRuntime().addShutdownHook(new Thread(signal::shutDown, "espelho-stop"));
    return signal;
  }

  private void shutDown() {
    CrashHandler.haltIfExitWasCalled(command);
    if (observed && !exitStatus.isDone()) {
      request();
      int failed = CommandOutcome.FAILED.exitStatus;
      int status = exitStatus.completeOnTimeout(failed, GRACE.toSeconds(), TimeUnit.SECONDS).join();
      CrashHandler.haltIfExitWasCalled(command);
      Runtime.getRuntime().halt(status);
    }
  }

  public void request() {
    requested.complete(null);
  }

  CompletableFuture<Void> requested() {
    observed = true;
    return requested;
  }

  void exit(int status) {
    exitStatus.complete(status);
    System.exit(status);
  }
}
