package espelho.lab.soak;

import java.time.Duration;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;

/** Runs a step repeatedly on its own thread. A failure stops it and is thrown by {@link #close}. */
final class BackgroundLoop implements AutoCloseable {
  private final ScheduledExecutorService thread = Executors.newSingleThreadScheduledExecutor();
  private final ScheduledFuture<?> steps;

  BackgroundLoop(Duration pause, Runnable step) {
    steps = thread.scheduleWithFixedDelay(step, 0, pause.toMillis(), TimeUnit.MILLISECONDS);
  }

  /** Waits for the running step to finish, and throws if a step has failed. */
  @Override
  public void close() {
    thread.shutdown();
    BoundedWaits.until("a thread of the soak to end", thread::isTerminated);
    try {
      if (!steps.isCancelled()) {
        steps.get();
      }
    } catch (ExecutionException | InterruptedException e) {
      throw new IllegalStateException("A thread of the soak failed.", e);
    }
  }
}
