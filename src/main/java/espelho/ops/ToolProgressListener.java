package espelho.ops;

import java.time.Duration;
import java.util.concurrent.locks.LockSupport;

/** Receives progress from a long-running tool. */
public interface ToolProgressListener {
  /** Says what the tool is doing. Called often and from any thread; throws to stop the tool. */
  void report(String activity);

  default void pause(Duration length, String activity) {
    report(activity);
    LockSupport.parkNanos(length.toNanos());
  }
}
