package espelho.cli;

import espelho.config.PipelineSettings;
import espelho.config.yaml.PipelineFile;
import espelho.connector.postgres.deadletter.DeadLetterAdmin;
import espelho.connector.postgres.deadletter.DeadLetterSummary;
import espelho.deadletter.DeadLetter;
import espelho.model.Findings;
import espelho.model.TableName;
import espelho.ops.InspectedPipeline;
import java.nio.file.Path;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ArgGroup;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "dead-letters",
    description = "Lists the refused records that are still open, and replays or dismisses them.")
final class DeadLettersCommand implements Callable<Integer> {
  private static final int MOST_LISTED = 50;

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

  private final Console console;

  @Parameters(paramLabel = "FILE", description = "The pipeline file.")
  private Path file = Path.of("");

  @ArgGroup private Action action = new Action();

  DeadLettersCommand(CommandContext context) {
    console = context.console();
  }

  @Override
  public Integer call() {
    Findings findings = new Findings();
    PipelineSettings pipeline = PipelineFile.read(file, findings).orElse(null);
    if (pipeline != null && pipeline.publishes()) {
      findings.problem(
          "Pipeline " + pipeline.name() + " publishes to Kafka, and keeps no dead letters.",
          "Use the file of a pipeline that reads the topic.");
    }
    if (pipeline == null || findings.hasProblems()) {
      FindingsPrinter.print(findings, console);
      return ExitStatus.REFUSED;
    }
    DeadLetterAdmin letters = new DeadLetterAdmin(pipeline);
    if (!action.replay) {
      return act(letters, null);
    }
    try (InspectedPipeline inspected = ToolOptions.open(pipeline, findings).orElse(null)) {
      if (inspected != null) {
        inspected.claims(inspected.tables()).checkWritable(findings);
      }
      // The target's other problems matter only if there is something to write.
      if (findings.hasProblems() && (inspected != null || letters.countOpen() > 0)) {
        FindingsPrinter.print(findings, console);
        return ExitStatus.REFUSED;
      }
      return act(letters, inspected);
    }
  }

  private int act(DeadLetterAdmin letters, @Nullable InspectedPipeline replaying) {
    Optional<DeadLetterAdmin.Open> open = letters.open(MOST_LISTED);
    if (open.isEmpty()) {
      console.say(
          "No dead letters: " + letters.table() + " does not exist, or this role may not use it.");
      return ExitStatus.DONE;
    }
    Map<Long, String> obstacles = Map.of();
    if (replaying != null && open.get().total() > 0) {
      DeadLetterAdmin.Replayed replayed =
          letters.replay(
              replaying.tables(),
              session -> replaying.claims(replaying.tables(), session).requireWritable());
      obstacles = replayed.kept();
      console.say("Replayed " + FindingsPrinter.count(replayed.applied(), "dead letter") + ".");
    } else if (action.dismissAll || !action.dismissed.isEmpty()) {
      console.say(
          "Dismissed "
              + FindingsPrinter.count(
                  action.dismissAll ? letters.dismissAll() : letters.dismiss(action.dismissed),
                  "dead letter")
              + ".");
    }
    list(letters.open(MOST_LISTED).orElseThrow(), obstacles, letters.table());
    return ExitStatus.DONE;
  }

  /** Keys and payloads are row values, so they are left to those who may read the table. */
  private void list(DeadLetterAdmin.Open open, Map<Long, String> obstacles, TableName table) {
    if (open.total() == 0) {
      console.say("No dead letter is open.");
      return;
    }
    for (DeadLetterSummary letter : open.oldest()) {
      console.say(
          "%d  %s  %s  %s%s"
              .formatted(
                  letter.id(),
                  letter.refusedAt().truncatedTo(ChronoUnit.SECONDS),
                  name(letter.source()),
                  letter.position(),
                  letter.replayable() ? "" : "  (cannot be replayed)"));
      console.say("    " + obstacles.getOrDefault(letter.id(), letter.reason()));
    }
    if (open.total() > open.oldest().size()) {
      console.say("and " + FindingsPrinter.count(open.total() - open.oldest().size(), "later one"));
    }
    console.say(
        FindingsPrinter.count(open.total(), "dead letter")
            + " open: "
            + open.counts().entrySet().stream()
                .map(count -> name(count.getKey()) + " " + count.getValue())
                .collect(Collectors.joining(", "))
            + ". Their keys and payloads are in "
            + table
            + ".");
  }

  private static String name(TableName source) {
    return source.equals(DeadLetter.NO_TABLE) ? "(no table)" : source.toString();
  }
}
