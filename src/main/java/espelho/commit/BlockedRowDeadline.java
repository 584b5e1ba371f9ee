package espelho.commit;

import espelho.model.LogPositions;
import java.time.Clock;
import java.time.Duration;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Decides when a unique conflict has waited long enough: once the source has been read to an end
 * that it reached after the conflict arose. Any change that resolves it has come by then.
 */
final class BlockedRowDeadline {
  /** Stands for "no conflict is overdue". */
  static final long NONE_OVERDUE = Long.MIN_VALUE;

  /**
   * A busy source has moved on by the time that an end is reached, and a newer conflict may have
   * taken the place of the old one. Reading to the end once more makes that unlikely.
   */
  private static final int ENDS_TO_REACH = 2;

  private final Supplier<CompletableFuture<LogPositions>> sourceEnd;
  private final long graceMillis;
  private final Clock clock;
  private @Nullable CompletableFuture<LogPositions> end;
  private int endsReached;
  private long judgedMillis;
  private long loadedAtMillis;

  /** The grace covers a producer that sends one partition's messages later than another's. */
  BlockedRowDeadline(
      Supplier<CompletableFuture<LogPositions>> sourceEnd, Duration grace, Clock clock) {
    this.sourceEnd = sourceEnd;
    this.graceMillis = grace.toMillis();
    this.clock = clock;
  }

  /** Load rows are ahead of the log, so an end that was asked for before they came is too early. */
  void loadGoesOn() {
    loadedAtMillis = clock.millis();
    end = null;
  }

  /** Conflicts that arose at the returned time, or earlier, are overdue. It never waits. */
  long overdueMillis(OptionalLong oldestConflictMillis, LogPositions applied) {
    if (oldestConflictMillis.isEmpty()) {
      end = null;
      return NONE_OVERDUE;
    }
    long latest = clock.millis() - graceMillis;
    if (end == null && Math.max(oldestConflictMillis.getAsLong(), loadedAtMillis) <= latest) {
      judgedMillis = latest;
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
    return failed ? NONE_OVERDUE : judgedMillis;
  }
}
