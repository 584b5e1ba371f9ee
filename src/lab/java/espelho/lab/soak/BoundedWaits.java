package espelho.lab.soak;

import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** The soak's sleeping and polling. Every wait has a time limit. */
final class BoundedWaits {
  private static final Duration TIMEOUT = Duration.ofSeconds(90);
  private static final Duration POLL = Duration.ofMillis(100);

  private BoundedWaits() {}

  static void pause(Duration period) {
    long end = System.nanoTime() + period.toNanos();
    for (long left = period.toNanos(); left > 0; left = end - System.nanoTime()) {
      LockSupport.parkNanos(left);
    }
  }

  /** Polls until the condition holds, and fails the soak on a timeout. */
  static void until(String what, BooleanSupplier condition) {
    if (!within(TIMEOUT, condition)) {
      throw new IllegalStateException("Waited " + TIMEOUT.toSeconds() + " s for " + what + ".");
    }
  }

  static boolean within(Duration limit, BooleanSupplier condition) {
    Instant deadline = Instant.now().plus(limit);
    while (!condition.getAsBoolean()) {
      if (Instant.now().isAfter(deadline)) {
        return false;
      }
      pause(POLL);
    }
    return true;
  }
}
