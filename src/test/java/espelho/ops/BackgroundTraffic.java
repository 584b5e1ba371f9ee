package espelho.ops;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntConsumer;

/** Writes to a source, step after step, until it is closed. */
final class BackgroundTraffic implements AutoCloseable {
  private static final Duration PACE = Duration.ofMillis(3);

  private final AtomicBoolean stopped = new AtomicBoolean();
  private final CompletableFuture<Void> ended;

  BackgroundTraffic(IntConsumer step) {
    ended =
        CompletableFuture.runAsync(
            () -> {
              for (int n = 0; !stopped.get(); n++) {
                step.accept(n);
                LockSupport.parkNanos(PACE.toNanos());
              }
            },
            work -> new Thread(work, "traffic").start());
  }

  void stop() {
    stopped.set(true);
    ended.join();
  }

  @Override
  public void close() {
    stop();
  }
}
