package espelho.lab.sqlserver;

import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Pattern;

/** An action that the stand-in runs for requests matching a pattern. Closing it disables it. */
public final class RequestHook implements AutoCloseable {
  private final Pattern pattern;
  private final Runnable action;
  private final boolean once;
  private final AtomicBoolean active = new AtomicBoolean(true);
  private final AtomicInteger fired = new AtomicInteger();

  RequestHook(String regex, Runnable action, boolean once) {
    this.pattern = Pattern.compile(regex, Pattern.CASE_INSENSITIVE | Pattern.DOTALL);
    this.action = action;
    this.once = once;
  }

  /** How many runs of the action have finished. */
  public int fired() {
    return fired.get();
  }

  @Override
  public void close() {
    active.set(false);
  }

  void runIfMatches(String sql) {
    if (active.get() && pattern.matcher(sql).find() && active.compareAndSet(true, !once)) {
      try {
        action.run();
      } finally {
        fired.incrementAndGet();
      }
    }
  }
}
