package espelho.refresh;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.query.store.RunCounts;
import espelho.refresh.RefreshResult.Outcome;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class RefreshScheduleTest {
  private static final Instant SUBMITTED = Instant.parse("2026-01-01T00:00:00Z");

  private Instant now = SUBMITTED;
  private final RefreshSchedule schedule =
      new RefreshSchedule(Duration.ofMinutes(10), SUBMITTED, () -> now);

  /** Returns the pause before the next attempt, in seconds. */
  private long attempt(Outcome outcome, int seconds) {
    schedule.begin();
    now = now.plusSeconds(seconds);
    return schedule
        .end(new RefreshResult(outcome, RunCounts.NONE, "Why.", List.of(), List.of()))
        .toSeconds();
  }

  @Test
  void theIntervalRunsFromOneStartToTheNext() {
    assertThat(attempt(Outcome.REFRESHED, 100)).isEqualTo(500);
    assertThat(schedule.millisSinceRefresh()).isEqualTo(100_000);
    assertThat(schedule.delayMillis()).isZero();
    assertThat(attempt(Outcome.REFRESHED, 700)).isZero();
  }

  @Test
  void aNewSubmissionRefreshesAtOnceAndARestartWaitsItsTurn() {
    now = SUBMITTED.plusSeconds(60);
    schedule.resume(SUBMITTED.minusSeconds(1));
    assertThat(schedule.untilDue()).isNegative();

    schedule.resume(SUBMITTED.plusSeconds(10));
    assertThat(schedule.untilDue()).hasSeconds(550);
  }

  @Test
  void aClientWhoseClockIsAheadDelaysNoRefresh() {
    Instant ahead = now.plusSeconds(3_600);
    RefreshSchedule skewed = new RefreshSchedule(Duration.ofMinutes(10), ahead, () -> now);
    assertThat(skewed.untilDue()).isZero();

    skewed.resume(ahead.minusSeconds(1));
    assertThat(skewed.untilDue()).isZero();
  }

  @Test
  void failuresBackOffAndAreCountedUntilASuccess() {
    assertThat(IntStream.range(0, 8).mapToObj(any -> attempt(Outcome.FAILED, 1)))
        .containsExactly(5L, 10L, 20L, 40L, 80L, 160L, 300L, 300L);
    attempt(Outcome.LOCKED_OUT, 1);
    assertThat(schedule.failures()).isEqualTo(8);
    assertThat(schedule.delayMillis()).isEqualTo(9_000);
    assertThat(schedule.describe()).contains("8 times in a row", "Why.");

    attempt(Outcome.REFRESHED, 1);
    assertThat(schedule.failures()).isZero();
  }

  @Test
  void aSealedTableIsNeitherFailingNorLate() {
    attempt(Outcome.FAILED, 1);
    attempt(Outcome.SEALED, 3_600);

    assertThat(List.of(schedule.failures(), schedule.delayMillis())).containsOnly(0L);
  }
}
