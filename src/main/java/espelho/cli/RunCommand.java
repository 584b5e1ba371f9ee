package espelho.cli;

import espelho.config.DurationParser;
import espelho.pipeline.ResolvedPipeline;
import espelho.pipeline.RunOptions;
import espelho.query.QueryPassOptions;
import espelho.report.CommandOutcome;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;
import picocli.CommandLine.TypeConversionException;

@Command(
    name = "run",
    description = "Checks, then replicates until stopped; a query source makes one pass.")
final class RunCommand extends CheckCommand {

  @Option(
      names = "--every",
      paramLabel = "INTERVAL",
      converter = Interval.class,
      description = "Query sources: repeat the pass until stopped, as in --every 1m.")
  private @Nullable Duration every;

  @Option(
      names = "--dry-run",
      description = "Query sources: show the runs and windows, and change nothing.")
  private boolean dryRun;

  @Option(names = "--force", description = "Query sources: run windows again that have succeeded.")
  private boolean force;

  @Option(
      names = "--period",
      paramLabel = "DATE",
      description =
          "Query sources: stamp period_snapshot tables with this period, not the present one.")
  private @Nullable String period;

  @Option(
      names = "--replay-quarantine",
      description =
          "Query sources: publish the quarantined rows that now pass, and read nothing new.")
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
    return withPipeline(this::run);
  }

  private CommandOutcome run(ResolvedPipeline pipeline) throws Exception {
    boolean passFlags = dryRun || force || period != null;
    if (pipeline.settings().source().hasChangeLog() && (every != null || passFlags || replay)) {
      return console.refuse(
          "--every, --dry-run, --force, --period and --replay-quarantine are only for a source of type query.");
    } else if (every != null && (untilCaughtUp || passFlags || replay)) {
      return console.refuse("--every takes no other flag: each of those asks for a single pass.");
    } else if (replay && passFlags) {
      return console.refuse("--replay-quarantine takes no other flag.");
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
