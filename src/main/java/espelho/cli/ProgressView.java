package espelho.cli;

import espelho.commit.store.ReplicaState;
import espelho.commit.store.TablePhase;
import espelho.job.JobMonitor;
import espelho.progress.PhaseChanges;
import espelho.progress.ProgressFormat;
import espelho.report.PluralFormat;
import java.time.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** Shows each table's phase, rows and lag: a live panel on a terminal, plain lines elsewhere. */
final class ProgressView implements JobMonitor.Listener {

  private static final Duration SUMMARY_INTERVAL = Duration.ofSeconds(5);
  private static final int PANEL_TABLES = 15;

  private final Console console;
  private final Clock clock;
  private final PhaseChanges phases = new PhaseChanges();
  private List<String> panel = List.of();
  private String summary = "";
  private long summarizedAtMillis;

  ProgressView(Console console, Clock clock) {
    this.console = console;
    this.clock = clock;
  }

  @Override
  public void update(ReplicaState replica) {
    if (console.isTerminal()) {
      List<String> next = new ArrayList<>(ProgressTable.lines(replica, PANEL_TABLES));
      next.add(ProgressTable.summary(replica, clock.millis()));
      if (!next.equals(panel) || !console.hasPanel()) {
        panel = next;
        console.showPanel(next);
      }
      return;
    }
    phases.in(replica).forEach(this::say);
    String next = ProgressTable.summary(replica, clock.millis());
    if (!next.equals(summary)
        && replica.tables().values().stream()
            .noneMatch(table -> table.load().phase() == TablePhase.WAITING)
        && clock.millis() - summarizedAtMillis >= SUMMARY_INTERVAL.toMillis()) {
      summary = next;
      summarizedAtMillis = clock.millis();
      say(next);
    }
  }

  /** Prints the full table when the run ends. */
  @Override
  public void finish(ReplicaState replica) {
    ProgressTable.lines(replica, Integer.MAX_VALUE).forEach(console::info);
    console.info(ProgressTable.summary(replica, clock.millis()));
    long deadLetters = replica.stats().openDeadLetters();
    if (deadLetters > 0) {
      String open = PluralFormat.count(deadLetters, "dead letter");
      console.warn("The replica is INCOMPLETE: " + open + " open. Run dead-letters to see them.");
    }
    ProgressFormat.missingIndexes(replica)
        .ifPresent(
            missing ->
                console.warn(
                    "The target is INCOMPLETE: "
                        + missing
                        + ". The next run goes on with that, and status has the DDL."));
  }

  private void say(String line) {
    console.info(ProgressFormat.time(clock.millis()) + " " + line);
  }
}
