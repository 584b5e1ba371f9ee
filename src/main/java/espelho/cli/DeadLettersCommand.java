package espelho.cli;

import espelho.config.Pipeline;
import espelho.config.PipelineFile;
import espelho.model.Findings;
import espelho.model.Letter;
import espelho.model.TableName;
import espelho.postgres.DeadLetter;
import espelho.postgres.DeadLetters;
import espelho.tools.Subject;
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

  DeadLettersCommand(Context context) {
    console = context.console();
  }

  @Override
  public Integer call() {
    Findings findings = new Findings();
    Pipeline pipeline = PipelineFile.read(file, findings).orElse(null);
    if (pipeline != null && pipeline.publishes()) {
      findings.problem(
          "Pipeline " + pipeline.name() + " publishes to Kafka, and keeps no dead letters.",
          "Use the file of a pipeline that reads the topic.");
    }
    if (pipeline == null || findings.hasProblems()) {
      Report.print(findings, console);
      return ExitStatus.REFUSED;
    }
    DeadLetters letters = new DeadLetters(pipeline);
    if (!action.replay) {
      return act(letters, null);
    }
    try (Subject subject = ToolOptions.open(pipeline, findings).orElse(null)) {
      if (subject != null) {
        subject.claims(subject.tables()).checkWritable(findings);
      }
      // The target's other problems matter only if there is something to write.
      if (findings.hasProblems() && (subject != null || letters.countOpen() > 0)) {
        Report.print(findings, console);
        return ExitStatus.REFUSED;
      }
      return act(letters, subject);
    }
  }

  private int act(DeadLetters letters, @Nullable Subject replaying) {
    Optional<DeadLetters.Open> open = letters.open(MOST_LISTED);
    if (open.isEmpty()) {
      console.say(
          "No dead letters: " + letters.table() + " does not exist, or this role may not use it.");
      return ExitStatus.DONE;
    }
    Map<Long, String> obstacles = Map.of();
    if (replaying != null && open.get().total() > 0) {
      DeadLetters.Replayed replayed =
          letters.replay(
              replaying.tables(),
              session -> replaying.claims(replaying.tables(), session).requireWritable());
      obstacles = replayed.kept();
      console.say("Replayed " + Report.count(replayed.applied(), "dead letter") + ".");
    } else if (action.dismissAll || !action.dismissed.isEmpty()) {
      console.say(
          "Dismissed "
              + Report.count(
                  action.dismissAll ? letters.dismissAll() : letters.dismiss(action.dismissed),
                  "dead letter")
              + ".");
    }
    list(letters.open(MOST_LISTED).orElseThrow(), obstacles, letters.table());
    return ExitStatus.DONE;
  }

  /** Keys and payloads are row values, so they are left to those who may read the table. */
  private void list(DeadLetters.Open open, Map<Long, String> obstacles, TableName table) {
    if (open.total() == 0) {
      console.say("No dead letter is open.");
      return;
    }
    for (DeadLetter letter : open.oldest()) {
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
      console.say("and " + Report.count(open.total() - open.oldest().size(), "later one"));
    }
    console.say(
        Report.count(open.total(), "dead letter")
            + " open: "
            + open.counts().entrySet().stream()
                .map(count -> name(count.getKey()) + " " + count.getValue())
                .collect(Collectors.joining(", "))
            + ". Their keys and payloads are in "
            + table
            + ".");
  }

  private static String name(TableName source) {
    return source.equals(Letter.NO_TABLE) ? "(no table)" : source.toString();
  }
}
