package espelho.commit;

import espelho.model.LogPositions;
import java.time.Clock;
import java.time.Duration;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Decides when a row that a unique index blocks is overdue: once the job has applied the source up
 * to an end position fetched after the conflict arose. Any change that resolves the conflict has
 * arrived by then.
 */
final class BlockedRowOverdueRule {
  /** The cutoff that makes no conflict overdue. */
  static final long NONE_OVERDUE = Long.MIN_VALUE;

  /**
   * A busy source has moved on by the time its end is reached, and a newer conflict may have
   * replaced the old one. Reading to the end a second time makes that unlikely.
   */
  private static final int ENDS_TO_REACH = 2;

  private final Supplier<CompletableFuture<LogPositions>> sourceEnd;
  private final long graceMillis;
  private final Clock clock;
  private @Nullable CompletableFuture<LogPositions> end;
  private int endsReached;
  private long cutoffMillis;
  private long loadedAtMillis;

  /** The grace period allows for a producer that sends some partitions' messages later. */
  BlockedRowOverdueRule(
      Supplier<CompletableFuture<LogPositions>> sourceEnd, Duration grace, Clock clock) {
    this.sourceEnd = sourceEnd;
    this.graceMillis = grace.toMillis();
    this.clock = clock;
  }

  /** Load rows are newer than the log position, so an end fetched before them is too early. */
  void onLoadRowsWritten() {
    loadedAtMillis = clock.millis();
    end = null;
  }

  /** Returns the cutoff: conflicts that arose then or earlier are overdue. Never blocks. */
  long overdueCutoffMillis(OptionalLong oldestConflictMillis, LogPositions applied) {
    if (oldestConflictMillis.isEmpty()) {
      end = null;
      return NONE_OVERDUE;
    }
    long latest = clock.millis() - graceMillis;
    if (end == null && Math.max(oldestConflictMillis.getAsLong(), loadedAtMillis) <= latest) {
      cutoffMillis = latest;
      endsReached = 0;
      end = sourceEnd.get();
    }
    if (end == null || !end.isDone()) {
      return NONE_OVERDUE;
    }
    boolean failed = end.isCompletedExceptionally();
    if (!failed && !applied.covers(end.join())) {
      return NONE_OVERDUE;
    }
    if (!failed && ++endsReached < ENDS_TO_REACH) {
      end = sourceEnd.get();
      return NONE_OVERDUE;
    }
    end = null;
    return failed ? NONE_OVERDUE : cutoffMillis;
  }
}
