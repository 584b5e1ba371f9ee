package espelho.cli;

import espelho.config.DurationParser;
import espelho.pipeline.RunOptions;
import espelho.query.PassRequest;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;
import picocli.CommandLine.TypeConversionException;

/** The flags of {@code run} that only a query source takes. */
final class QueryOptions {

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

  RunOptions toRunOptions(boolean untilCaughtUp) {
    PassRequest.Goal goal =
        dryRun
            ? PassRequest.Goal.DRY_RUN
            : replay ? PassRequest.Goal.REPLAY_QUARANTINE : PassRequest.Goal.RUN;
    return new RunOptions(untilCaughtUp, every, new PassRequest(goal, force, period));
  }

  /** Why these flags cannot be used, if they cannot. */
  Optional<String> problem(boolean querySource, boolean untilCaughtUp) {
    if (!querySource && (every != null || dryRun || force || period != null || replay)) {
      return Optional.of(
          "--every, --dry-run, --force, --period and --replay-quarantine are only for a source of type query.");
    } else if (every != null && (untilCaughtUp || dryRun || force || period != null || replay)) {
      return Optional.of("--every takes no other flag: each of those asks for a single pass.");
    }
    return replay && (dryRun || force || period != null)
        ? Optional.of("--replay-quarantine takes no other flag.")
        : Optional.empty();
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
