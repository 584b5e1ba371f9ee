package espelho.cli;

import espelho.config.Pipeline;
import espelho.config.QuerySettings;
import espelho.job.FlinkHost;
import espelho.job.Launch;
import espelho.job.ReplicationJob;
import espelho.job.RunningJob;
import espelho.model.EspelhoException;
import espelho.model.Findings;
import espelho.model.Positions;
import espelho.state.EmptyFolders;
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

  private final Context context;

  @Mixin private PipelineOptions options = new PipelineOptions();
  @Mixin private QueryOptions queryOptions = new QueryOptions();

  @Option(
      names = "--until-caught-up",
      description = "End once the target holds all that the source had at the start.")
  private boolean untilCaughtUp;

  RunCommand(Context context) {
    this.context = context;
  }

  @Override
  public Integer call() throws Exception {
    Findings findings = new Findings();
    Pipeline pipeline = options.read(context, findings).orElse(null);
    if (pipeline == null) {
      return ExitStatus.REFUSED;
    }
    Optional<String> objection =
        queryOptions.objection(pipeline.source() instanceof QuerySettings, untilCaughtUp);
    if (objection.isPresent()) {
      context.console().complain(objection.get());
      return ExitStatus.REFUSED;
    }
    if (pipeline.source() instanceof QuerySettings) {
      return new QueryPasses(context, pipeline, options.trustTarget(), findings).run(queryOptions);
    }
    Launch launch = options.check(context, pipeline, findings).orElse(null);
    if (launch == null) {
      return ExitStatus.REFUSED;
    }
    Positions sourceEnd;
    try {
      sourceEnd =
          untilCaughtUp || !launch.input().loadsInChunks()
              ? launch.input().currentEnd()
              : Positions.NONE;
    } catch (EspelhoException e) {
      context.console().complain(Failures.explain(e));
      return ExitStatus.REFUSED;
    }
    if (context.stop().requested().isDone()) {
      return untilCaughtUp ? ExitStatus.FAILED : ExitStatus.DONE;
    }
    FlinkHost host = context.host();
    EmptyFolders.removeFrom(launch.stateDirectory());
    ReplicationJob.define(host.env(), launch, sourceEnd, untilCaughtUp);
    if (untilCaughtUp) {
      host.env()
          .configure(
              new Configuration()
                  .set(RestartStrategyOptions.RESTART_STRATEGY, "exponential-delay")
                  .set(
                      RestartStrategyOptions.RESTART_STRATEGY_EXPONENTIAL_DELAY_ATTEMPTS,
                      RESTARTS_UNTIL_CAUGHT_UP));
    }
    context.console().say("Pipeline " + launch.pipeline().name() + " " + Outlook.of(launch) + ".");
    RunningJob job;
    try {
      job = host.submit();
    } catch (EspelhoException e) {
      context.console().complain(Failures.explain(e));
      return ExitStatus.REFUSED;
    }
    try (job) {
      job.webUi().ifPresent(address -> context.console().say("Flink's web UI: " + address));
      if (!untilCaughtUp && !host.isAttached()) {
        return ExitStatus.DONE;
      }
      return new Watch(context, launch, job, untilCaughtUp ? sourceEnd : null).untilTheEnd();
    }
  }
}
