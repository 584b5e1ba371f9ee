package espelho.commit;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Random;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Random changes, crashes, lost notifications, competing committers, restored jobs and restored
 * targets, against a model table with a second unique index.
 */
class CommitSimulationTest {
  private static final int SEEDS = 400;

  @ParameterizedTest(name = "with the commit record: {0}, split commits: {1}")
  @CsvSource({"true, false", "false, false", "true, true", "false, true"})
  void aTopicEndsEqualNeverGoesBackInTimeAndHasEachEventOnceInItsHistory(
      boolean recorded, boolean split) {
    assertThat(simulate(SimulatedTopic::new, recorded, split))
        .contains("both lanes caught up", "only the main lane caught up");
  }

  @ParameterizedTest(name = "with the commit record: {0}, split commits: {1}")
  @CsvSource({"true, false", "false, false", "true, true", "false, true"})
  void aSnapshotThenAStreamEndEqualAndShowOnlyWholeTransactions(boolean recorded, boolean split) {
    simulate(SimulatedDatabase::new, recorded, split);
  }

  private static <C> Set<String> simulate(
      Function<Random, SimulatedSource<C>> sources, boolean recorded, boolean split) {
    Set<String> happened = new TreeSet<>();
    for (int seed = 0; seed < SEEDS; seed++) {
      Random random = new Random(seed * 7919L);
      try {
        new CommitSimulation<>(random, sources.apply(random), recorded, split, happened).run();
      } catch (AssertionError | RuntimeException e) {
        throw new AssertionError("Seed " + seed + ": " + e.getMessage(), e);
      }
    }
    assertThat(happened)
        .contains(
            split ? "crash between parts" : "crash",
            "lost connection",
            "older savepoint",
            "savepoint under a doubtful commit",
            "staged load",
            "another table reloaded",
            "blocked row",
            "committer replaced while it ran",
            "replaced committer stopped",
            "running job found commits lost",
            recorded ? "caught up without a load" : "lost commits refused");
    return happened;
  }
}
