package espelho.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class StartupRetryTest {

  private Instant now = Instant.EPOCH;

  @Test
  void thePausesGrowAndEndAfterTenMinutes() {
    StartupRetry retry = new StartupRetry(() -> now);
    List<Long> seconds = new ArrayList<>();
    for (Optional<Duration> pause = retry.nextPause();
        pause.isPresent() && seconds.size() < 1000;
        pause = retry.nextPause()) {
      seconds.add(pause.get().toSeconds());
      now = now.plus(pause.get());
    }

    assertThat(seconds).startsWith(1L, 2L, 4L, 8L, 16L, 30L).endsWith(30L);
    assertThat(now.getEpochSecond()).isBetween(600L, 630L);
  }
}
