package espelho.cli;

import espelho.progress.ProgressFormat;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Optional;

/**
 * The back-off between start-up attempts in application mode. Nobody is there to submit again, and
 * the Kubernetes operator leaves a refused job failed.
 */
final class StartupRetry {

  private static final Duration FIRST_PAUSE = Duration.ofSeconds(1);
  private static final Duration MAX_PAUSE = Duration.ofSeconds(30);

  /** After this long it is not a brief outage, and the failure should show in the job's status. */
  private static final Duration PATIENCE = Duration.ofMinutes(10);

  private final InstantSource clock;
  private final Instant deadline;
  private Duration pause = FIRST_PAUSE;

  StartupRetry(InstantSource clock) {
    this.clock = clock;
    deadline = clock.instant().plus(PATIENCE);
  }

  /** How long to wait before the next attempt; empty to give up. */
  Optional<Duration> nextPause() {
    Duration next = pause;
    Duration doubled = pause.multipliedBy(2);
    pause = doubled.compareTo(MAX_PAUSE) < 0 ? doubled : MAX_PAUSE;
    return clock.instant().isBefore(deadline) ? Optional.of(next) : Optional.empty();
  }

  String announce(Duration wait) {
    return "That may pass. Trying again in %d s, until %s."
        .formatted(wait.toSeconds(), ProgressFormat.time(deadline.toEpochMilli()));
  }
}
