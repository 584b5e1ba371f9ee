package espelho.lab.soak;

import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** Every wait of the soak, so that each has a limit. */
final class BoundedWaits {
  private static final Duration PATIENCE = Duration.ofSeconds(90);
  private static final Duration POLL = Duration.ofMillis(100);

  private BoundedWaits() {}

  static void pause(Duration spell) {
    long end = System.nanoTime() + spell.toNanos();
    for (long left = spell.toNanos(); left > 0; left = end - System.nanoTime()) {
      LockSupport.parkNanos(left);
    }
  }

  /** Fails the soak if the condition does not come to hold. */
  static void until(String what, BooleanSupplier condition) {
    if (!within(PATIENCE, condition)) {
      throw new IllegalStateException("Waited " + PATIENCE.toSeconds() + " s for " + what + ".");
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
