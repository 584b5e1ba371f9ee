package espelho.job;

import espelho.config.PipelineSettings;
import espelho.flink.host.FlinkHost;
import espelho.flink.host.RunningJob;
import espelho.model.EspelhoException;
import espelho.model.LogPositions;
import espelho.report.Outcome;
import espelho.report.Reporter;
import espelho.source.ChangeSource;
import espelho.state.directory.EmptyFolderCleanup;
import java.util.Optional;

/** Carries out {@code check} and {@code run} for a change stream. */
public final class StreamRunner {
  private final StartupChecks checks;
  private final RunContext context;
  private final Reporter reporter;

  /** The source has not been given its tables yet. */
  public StreamRunner(
      PipelineSettings pipeline, ChangeSource source, StreamTarget target, RunContext context) {
    this.context = context;
    reporter = context.reporter();
    checks =
        new StartupChecks(
            pipeline, source, target, context.host(), context.trustTarget(), context.findings());
  }

  /** Runs the start-up checks, and says what a run would do. */
  public Outcome check() {
    CheckedPipeline checked = runChecks().orElse(null);
    if (checked == null) {
      return Outcome.REFUSED;
    }
    reporter.info(
        "Pipeline %s is ready. Running it %s."
            .formatted(checked.pipeline().name(), StartSummary.of(checked)));
    checked.commitRecord().ifPresent(reporter::info);
    return Outcome.DONE;
  }

  /**
   * Runs the start-up checks, submits the job and, unless it is detached, follows it to its end.
   */
  public Outcome run(boolean untilCaughtUp) throws Exception {
    CheckedPipeline checked = runChecks().orElse(null);
    if (checked == null) {
      return Outcome.REFUSED;
    }
    LogPositions sourceEnd;
    try {
      sourceEnd =
          untilCaughtUp || !checked.source().loadsInChunks()
              ? checked.source().currentEnd()
              : LogPositions.NONE;
    } catch (EspelhoException e) {
      reporter.error(FailureMessages.explain(e));
      return Outcome.REFUSED;
    }
    if (context.isStopRequested()) {
      return untilCaughtUp ? Outcome.FAILED : Outcome.DONE;
    }
    FlinkHost host = context.host();
    EmptyFolderCleanup.removeFrom(checked.stateDirectory());
    ReplicationJob.define(host.env(), checked, sourceEnd, untilCaughtUp);
    reporter.info("Pipeline " + checked.pipeline().name() + " " + StartSummary.of(checked) + ".");
    RunningJob job;
    try {
      job = host.submit();
    } catch (EspelhoException e) {
      reporter.error(FailureMessages.explain(e));
      return Outcome.REFUSED;
    }
    try (job) {
      job.webUi().ifPresent(address -> reporter.info("Flink's web UI: " + address));
      if (!untilCaughtUp && !host.isAttached()) {
        return Outcome.DONE;
      }
      return new JobMonitor(context, checked, job, untilCaughtUp ? sourceEnd : null).awaitEnd();
    }
  }

  private Optional<CheckedPipeline> runChecks() {
    Optional<CheckedPipeline> checked = checks.check();
    reporter.findings(context.findings());
    return checked;
  }
}
