package espelho.ops.deadletter;

import espelho.config.PipelineSettings;
import espelho.connector.postgres.deadletter.DeadLetterAdmin;
import espelho.job.StoredShaping;
import espelho.model.CheckFindings;
import espelho.model.TableName;
import espelho.ops.InspectedPipeline;
import espelho.report.CommandOutcome;
import espelho.report.MessageReporter;
import espelho.report.PluralFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Carries out {@code dead-letters}: replays or dismisses dead letters, and lists the open ones. */
public record DeadLetterTool(Action action, MessageReporter reporter, Consumer<Listing> printer) {
  private static final int MOST_LISTED = 50;

  /** What to do before listing. At most one of the three is asked for. */
  public record Action(boolean replay, boolean dismissAll, List<Long> dismissed) {}

  /**
   * The dead letters that are open after the action.
   *
   * @param obstacles by id, why a replay left each one open
   * @param table where they are stored
   */
  public record Listing(
      DeadLetterAdmin.OpenDeadLetters open, Map<Long, String> obstacles, TableName table) {}

  /** Refuses if the findings already hold a problem. */
  public CommandOutcome run(PipelineSettings pipeline, CheckFindings findings) {
    if (findings.hasProblems()) {
      return reporter.refuse(findings);
    }
    DeadLetterAdmin admin = new DeadLetterAdmin(pipeline);
    if (!action.replay) {
      return act(admin, null);
    }
    try (InspectedPipeline inspected = InspectedPipeline.open(pipeline, findings).orElse(null)) {
      if (inspected != null) {
        StoredShaping.check(pipeline.tables(), inspected.replica().orElse(null), findings);
        inspected.checkWritable(inspected.tables(), findings);
      }
      // The target's other problems matter only if there is something to write.
      if (findings.hasProblems() && (inspected != null || admin.countOpen() > 0)) {
        return reporter.refuse(findings);
      }
      return act(admin, inspected);
    }
  }

  private CommandOutcome act(DeadLetterAdmin admin, @Nullable InspectedPipeline replaying) {
    Optional<DeadLetterAdmin.OpenDeadLetters> open = admin.listOpen(MOST_LISTED);
    if (open.isEmpty()) {
      reporter.info(
          "No dead letters: " + admin.table() + " does not exist, or this role may not use it.");
      return CommandOutcome.DONE;
    }
    Map<Long, String> obstacles = Map.of();
    if (replaying != null && open.get().total() > 0) {
      DeadLetterAdmin.ReplayResult replayed =
          admin.replay(
              replaying.tables(),
              session -> replaying.claims(replaying.tables(), session).requireWritable());
      obstacles = replayed.kept();
      reporter.info("Replayed " + PluralFormat.count(replayed.applied(), "dead letter") + ".");
    } else if (action.dismissAll || !action.dismissed.isEmpty()) {
      long dismissed = action.dismissAll ? admin.dismissAll() : admin.dismiss(action.dismissed);
      reporter.info("Dismissed " + PluralFormat.count(dismissed, "dead letter") + ".");
    }
    printer.accept(
        new Listing(admin.listOpen(MOST_LISTED).orElseThrow(), obstacles, admin.table()));
    return CommandOutcome.DONE;
  }
}
