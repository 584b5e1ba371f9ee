package espelho.refresh;

import static java.util.Objects.requireNonNull;

import espelho.progress.ProgressFormat;
import espelho.query.store.RunCounts;
import espelho.refresh.RefreshResult.Outcome;
import espelho.report.PluralFormat;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** When one table is next refreshed, and how its refreshes have gone. Any thread may read it. */
final class RefreshSchedule {
  static final String REFRESHED = "refreshed";

  private static final Duration FIRST_RETRY = Duration.ofSeconds(5);

  /** The longest pause after a failure, and between two looks at a seal. */
  private static final Duration LAST_RETRY = Duration.ofMinutes(5);

  private static final Duration LOCK_RETRY = Duration.ofSeconds(1);

  private final Duration every;
  private final Instant submittedAt;
  private final InstantSource clock;

  /** When the last successful refresh began: the target has the source's rows as of then. */
  private Instant freshAsOf = Instant.EPOCH;

  private @Nullable RefreshResult last;
  private @Nullable Instant runningSince;
  private Duration lastDuration = Duration.ZERO;
  private int failures;

  RefreshSchedule(Duration every, Instant submittedAt, InstantSource clock) {
    this.every = every;
    // The client's clock may be ahead.
    this.submittedAt = Collections.min(List.of(submittedAt, clock.instant()));
    this.clock = clock;
  }

  /** Takes note of a refresh in the run log, so that a restart of the task does not repeat it. */
  synchronized void resume(Instant lastSuccess) {
    if (!lastSuccess.isAfter(clock.instant())) {
      freshAsOf = lastSuccess;
    }
  }

  /** Each submission begins with a refresh, since the file may have changed. */
  synchronized boolean hasRefreshedSinceSubmission() {
    return !freshAsOf.isBefore(submittedAt);
  }

  /** Negative once the refresh is late. */
  synchronized Duration untilDue() {
    return Duration.between(
        clock.instant(), hasRefreshedSinceSubmission() ? freshAsOf.plus(every) : submittedAt);
  }

  synchronized void begin() {
    runningSince = clock.instant();
  }

  /** Returns the pause before the next attempt. */
  synchronized Duration end(RefreshResult result) {
    Instant started = requireNonNull(runningSince);
    runningSince = null;
    if (result.outcome() == Outcome.LOCKED_OUT) {
      return LOCK_RETRY;
    }
    last = result;
    failures = result.outcome() == Outcome.FAILED ? failures + 1 : 0;
    if (result.outcome() == Outcome.REFRESHED) {
      freshAsOf = Collections.max(List.of(started, submittedAt));
      lastDuration = Duration.between(started, clock.instant());
      return Collections.max(List.of(untilDue(), Duration.ZERO));
    }
    Duration backoff =
        isSealed() ? LAST_RETRY : FIRST_RETRY.multipliedBy(1L << Math.min(failures - 1, 10));
    return Collections.min(List.of(every, backoff, LAST_RETRY));
  }

  /** The failures since the last success. */
  synchronized long failures() {
    return failures;
  }

  /** Counted from the submission for a table that has never been refreshed. */
  synchronized long millisSinceRefresh() {
    Instant since = freshAsOf.equals(Instant.EPOCH) ? submittedAt : freshAsOf;
    return Duration.between(since, clock.instant()).toMillis();
  }

  /** How long ago a refresh fell due that has not succeeded yet, whatever holds it up. */
  synchronized long delayMillis() {
    return isSealed() ? 0 : Math.max(0, -untilDue().toMillis());
  }

  synchronized long durationMillis() {
    return lastDuration.toMillis();
  }

  synchronized RunCounts counts() {
    return last == null ? RunCounts.NONE : last.counts();
  }

  /** For people, as words that can follow the table's name. */
  synchronized String describe() {
    String running =
        runningSince == null ? "" : " A refresh has been running since " + time(runningSince) + ".";
    if (last == null) {
      String due = time(clock.instant().plus(untilDue()));
      return "waiting for the refresh that is due at " + due + "." + running;
    } else if (last.outcome() == Outcome.REFRESHED) {
      return "%s at %s: %s.%s".formatted(REFRESHED, time(freshAsOf), last.counts(), running);
    }
    return isSealed()
        ? "sealed by a cutover, and no longer refreshed."
        : "failed to refresh %s in a row. %s%s"
            .formatted(PluralFormat.count(failures, "time"), last.failure(), running);
  }

  private boolean isSealed() {
    return last != null && last.outcome() == Outcome.SEALED;
  }

  private static String time(Instant instant) {
    return ProgressFormat.time(instant.toEpochMilli());
  }
}
