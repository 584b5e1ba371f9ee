package espelho.lab.demo;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/**
 * A shutdown hook that lets the demo finish and clean up after Ctrl-C, and exit with its own
 * status.
 */
final class ShutdownGuard {
  private final CountDownLatch requested = new CountDownLatch(1);
  private final CompletableFuture<Integer> status = new CompletableFuture<>();

  ShutdownGuard() {
    Runtime.getRuntime()
        .addShutdownHook(
            new Thread(
                () -> {
                  requested.countDown();
                  Runtime.getRuntime().halt(status.join());
                },
                "demo-interruption"));
  }

  boolean isRequested() {
    return requested.getCount() == 0;
  }

  /** Waits up to the given time for Ctrl-C, and returns whether it was pressed. */
  boolean awaitRequest(Duration time) throws InterruptedException {
    return requested.await(time.toNanos(), TimeUnit.NANOSECONDS);
  }

  void exit(int exitStatus) {
    status.complete(exitStatus);
    System.exit(exitStatus);
  }
}
