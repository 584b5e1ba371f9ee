package espelho.cli;

import espelho.connector.postgres.deadletter.DeadLetterAdmin;
import espelho.connector.postgres.deadletter.DeadLetterSummary;
import espelho.deadletter.DeadLetter;
import espelho.model.TableName;
import espelho.ops.deadletter.DeadLetterTool;
import espelho.pipeline.ResolvedPipeline;
import espelho.report.CommandOutcome;
import espelho.report.PluralFormat;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.ArgGroup;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "dead-letters",
    description = "Lists the refused records that are still open, and replays or dismisses them.")
final class DeadLettersCommand extends PipelineCommand {

  private static final class Action {
    @Option(
        names = "--replay",
        description = "Apply those that now fit, and that no later change has overtaken.")
    private boolean replay;

    @Option(
        names = "--dismiss",
        paramLabel = "ID",
        split = ",",
        description = "Close these without applying them.")
    private List<Long> dismissed = new ArrayList<>();

    @Option(names = "--dismiss-all", description = "Close them all without applying them.")
    private boolean dismissAll;
  }

  @ArgGroup private Action action = new Action();

  DeadLettersCommand(CommandContext context) {
    super(context);
  }

  @Override
  CommandOutcome execute() throws Exception {
    return withPipeline(this::run);
  }

  private CommandOutcome run(ResolvedPipeline pipeline) {
    pipeline.target().requireDeadLetters(pipeline.settings(), findings);
    DeadLetterTool.Action chosen =
        new DeadLetterTool.Action(action.replay, action.dismissAll, action.dismissed);
    return new DeadLetterTool(chosen, console, this::list)
        .run(pipeline.settings().streamed().orElse(pipeline.settings()), findings);
  }

  /** Prints no keys or payloads: they are row values, and only for those who may read the table. */
  private void list(DeadLetterTool.Listing listing) {
    DeadLetterAdmin.OpenDeadLetters open = listing.open();
    if (open.total() == 0) {
      console.info("No dead letter is open.");
      return;
    }
    for (DeadLetterSummary deadLetter : open.oldest()) {
      console.info(
          "%d  %s  %s  %s%s"
              .formatted(
                  deadLetter.id(),
                  deadLetter.rejectedAt().truncatedTo(ChronoUnit.SECONDS),
                  name(deadLetter.source()),
                  deadLetter.position(),
                  deadLetter.replayable() ? "" : "  (cannot be replayed)"));
      console.info("    " + listing.obstacles().getOrDefault(deadLetter.id(), deadLetter.reason()));
    }
    if (open.total() > open.oldest().size()) {
      console.info("and " + PluralFormat.count(open.total() - open.oldest().size(), "later one"));
    }
    List<String> counts = new ArrayList<>();
    open.counts().forEach((source, count) -> counts.add(name(source) + " " + count));
    String total = PluralFormat.count(open.total(), "dead letter");
    console.info(
        "%s open: %s. Their keys and payloads are in %s."
            .formatted(total, String.join(", ", counts), listing.table()));
  }

  private static String name(TableName source) {
    return source.equals(DeadLetter.NO_TABLE) ? "(no table)" : source.toString();
  }
}
