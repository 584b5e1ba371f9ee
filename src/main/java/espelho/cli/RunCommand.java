package espelho.cli;

import espelho.config.DurationParser;
import espelho.model.CheckFindings;
import espelho.pipeline.ResolvedPipeline;
import espelho.pipeline.RunOptions;
import espelho.query.QueryPassOptions;
import espelho.report.CommandOutcome;
import java.time.Clock;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Command;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;
import picocli.CommandLine.TypeConversionException;

@Command(
    name = "run",
    description = "Checks, then replicates until stopped; a query source makes one pass.")
final class RunCommand extends CheckCommand {

  private static final Logger LOG = LoggerFactory.getLogger(RunCommand.class);

  @Option(
      names = "--every",
      paramLabel = "INTERVAL",
      converter = Interval.class,
      description = "Query sources: repeat the pass until stopped, as in --every 1m.")
  private @Nullable Duration every;

  @Option(
      names = "--dry-run",
      description = "Queried tables: show the runs and windows, and change nothing.")
  private boolean dryRun;

  @Option(names = "--force", description = "Queried tables: run windows again that have succeeded.")
  private boolean force;

  @Option(
      names = "--period",
      paramLabel = "DATE",
      description =
          "Queried tables: stamp period_snapshot tables with this period, not the present one.")
  private @Nullable String period;

  @Option(
      names = "--replay-quarantine",
      description =
          "Queried tables: publish the quarantined rows that now pass, and read nothing new.")
  private boolean replay;

  @Option(
      names = "--until-caught-up",
      description = "End once the target holds all that the source had at the start.")
  private boolean untilCaughtUp;

  RunCommand(CommandContext context) {
    super(context);
  }

  @Override
  CommandOutcome execute() throws Exception {
    StartupRetry retry = new StartupRetry(Clock.systemUTC());
    while (true) {
      CommandOutcome outcome = withPipeline(this::run);
      // A refusal has changed nothing, so the whole start can be repeated.
      boolean mayPass = outcome == CommandOutcome.REFUSED && findings.hasTransientProblem();
      Optional<Duration> pause =
          mayPass && context.host().isApplicationMode() ? retry.nextPause() : Optional.empty();
      if (pause.isEmpty()) {
        return outcome;
      }
      LOG.warn("{} {}", findings.problems().get(0).what(), retry.announce(pause.get()));
      Thread.sleep(pause.get().toMillis());
      findings = new CheckFindings();
      console.forgetErrors();
    }
  }

  private CommandOutcome run(ResolvedPipeline pipeline) throws Exception {
    boolean hasLog = pipeline.settings().source().hasChangeLog();
    boolean passFlags = dryRun || force || period != null;
    // These flags leave a stream alone, and make one pass over its queried tables.
    boolean isStream = hasLog && !passFlags && !replay;
    if (hasLog && every != null) {
      return console.refuse(
          "--every is only for a source of type query. Beside a stream, give a table read: query and every.");
    } else if (!isStream && pipeline.settings().queried().isEmpty()) {
      return console.refuse(
          "--dry-run, --force, --period and --replay-quarantine are only for a source of type query, or tables with read: query.");
    } else if (hasLog && !isStream && untilCaughtUp) {
      return console.refuse(
          "--until-caught-up does not go with a flag that is only for the queried tables. Run them one after the other.");
    } else if (every != null && (untilCaughtUp || passFlags || replay)) {
      return console.refuse("--every takes no other flag: each of those asks for a single pass.");
    } else if (replay && passFlags) {
      return console.refuse("--replay-quarantine takes no other flag.");
    } else if (context.host().isPlanning() && !isStream) {
      return console.refuse(
          "A query source makes its jobs as it runs, so it has no plan. Use run --dry-run from a terminal.");
    } else if (context.host().isWebSubmission()
        && (untilCaughtUp || !(isStream || dryRun || replay))) {
      return console.refuse(
          "A query source and --until-caught-up wait for their job, which Flink does not allow from its web UI or REST API. Use flink run.");
    }
    QueryPassOptions.Goal goal =
        dryRun
            ? QueryPassOptions.Goal.DRY_RUN
            : replay ? QueryPassOptions.Goal.REPLAY_QUARANTINE : QueryPassOptions.Goal.RUN;
    RunOptions options =
        new RunOptions(untilCaughtUp, every, new QueryPassOptions(goal, force, period));
    return pipeline.source().run(pipeline, runContext(), options);
  }

  static final class Interval implements ITypeConverter<Duration> {
    @Override
    public Duration convert(String text) {
      return DurationParser.parse(text)
          .filter(length -> !length.isZero())
          .orElseThrow(
              () -> new TypeConversionException("give a number and a unit, such as 30s, 1m or 2h"));
    }
  }
}
