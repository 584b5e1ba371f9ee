package espelho.source.sqlserver.reader;

import java.time.Duration;

/** Says yes at once, and then at most once in each interval. */
final class RateLimiter {
  private final long intervalNanos;
  private long next = System.nanoTime();

  RateLimiter(Duration interval) {
    intervalNanos = interval.toNanos();
  }

  boolean isDue() {
    long now = System.nanoTime();
    if (now - next < 0) {
      return false;
    }
    next = now + intervalNanos;
    return true;
  }
}
