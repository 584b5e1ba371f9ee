package espelho.cli;

import espelho.config.PipelineSettings;
import espelho.config.QuerySourceSettings;
import espelho.flink.host.FlinkHost;
import espelho.flink.host.RunningJob;
import espelho.job.CheckedPipeline;
import espelho.job.ReplicationJob;
import espelho.model.EspelhoException;
import espelho.model.Findings;
import espelho.model.LogPositions;
import espelho.state.directory.EmptyFolderCleanup;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.RestartStrategyOptions;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "run",
    description = "Checks, then replicates until stopped; a query source makes one pass.")
final class RunCommand implements Callable<Integer> {

  /** A run that is meant to end does not wait for ever for a fault to pass. */
  private static final int RESTARTS_UNTIL_CAUGHT_UP = 5;

  private final CommandContext context;

  @Mixin private PipelineOptions options = new PipelineOptions();
  @Mixin private QueryOptions queryOptions = new QueryOptions();

  @Option(
      names = "--until-caught-up",
      description = "End once the target holds all that the source had at the start.")
  private boolean untilCaughtUp;

  RunCommand(CommandContext context) {
    this.context = context;
  }

  @Override
  public Integer call() throws Exception {
    Findings findings = new Findings();
    PipelineSettings pipeline = options.read(context, findings).orElse(null);
    if (pipeline == null) {
      return ExitStatus.REFUSED;
    }
    Optional<String> objection =
        queryOptions.objection(pipeline.source() instanceof QuerySourceSettings, untilCaughtUp);
    if (objection.isPresent()) {
      context.console().complain(objection.get());
      return ExitStatus.REFUSED;
    }
    if (pipeline.source() instanceof QuerySourceSettings) {
      return new QuerySourceCommands(context, pipeline, options.trustTarget(), findings)
          .run(queryOptions);
    }
    CheckedPipeline checked = options.check(context, pipeline, findings).orElse(null);
    if (checked == null) {
      return ExitStatus.REFUSED;
    }
    LogPositions sourceEnd;
    try {
      sourceEnd =
          untilCaughtUp || !checked.input().loadsInChunks()
              ? checked.input().currentEnd()
              : LogPositions.NONE;
    } catch (EspelhoException e) {
      context.console().complain(FailureMessages.explain(e));
      return ExitStatus.REFUSED;
    }
    if (context.stop().requested().isDone()) {
      return untilCaughtUp ? ExitStatus.FAILED : ExitStatus.DONE;
    }
    FlinkHost host = context.host();
    EmptyFolderCleanup.removeFrom(checked.stateDirectory());
    ReplicationJob.define(host.env(), checked, sourceEnd, untilCaughtUp);
    if (untilCaughtUp) {
      host.env()
          .configure(
              new Configuration()
                  .set(RestartStrategyOptions.RESTART_STRATEGY, "exponential-delay")
                  .set(
                      RestartStrategyOptions.RESTART_STRATEGY_EXPONENTIAL_DELAY_ATTEMPTS,
                      RESTARTS_UNTIL_CAUGHT_UP));
    }
    context
        .console()
        .say("Pipeline " + checked.pipeline().name() + " " + StartPlanPrinter.of(checked) + ".");
    RunningJob job;
    try {
      job = host.submit();
    } catch (EspelhoException e) {
      context.console().complain(FailureMessages.explain(e));
      return ExitStatus.REFUSED;
    }
    try (job) {
      job.webUi().ifPresent(address -> context.console().say("Flink's web UI: " + address));
      if (!untilCaughtUp && !host.isAttached()) {
        return ExitStatus.DONE;
      }
      return new JobMonitor(context, checked, job, untilCaughtUp ? sourceEnd : null).untilTheEnd();
    }
  }
}
