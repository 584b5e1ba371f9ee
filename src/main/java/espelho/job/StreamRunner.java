package espelho.job;

import espelho.commit.store.CommitPosition;
import espelho.commit.store.MarkerTableEntry;
import espelho.config.PipelineSettings;
import espelho.flink.host.FlinkHost;
import espelho.flink.host.RunningJob;
import espelho.model.EspelhoException;
import espelho.model.LogPositions;
import espelho.report.CommandOutcome;
import espelho.source.ChangeSource;
import espelho.state.directory.EmptyFolderCleanup;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Carries out {@code check} and {@code run} for a change stream. */
public record StreamRunner(
    PipelineSettings pipeline,
    ChangeSource source,
    TargetJobWiring target,
    StartCommandContext context,
    JobCompanion companion) {

  private static final Logger LOG = LoggerFactory.getLogger(StreamRunner.class);

  /** Runs the start-up checks, and says what a run would do. */
  public CommandOutcome check() {
    CheckedPipeline checked = runChecks(true).orElse(null);
    if (checked == null) {
      return CommandOutcome.REFUSED;
    }
    String ready = "Pipeline " + pipeline.name() + " is ready.";
    context.reporter().info(ready + " Running it " + checked.summary() + ".");
    checked.commitRecord().ifPresent(context.reporter()::info);
    context.findings().hints().forEach(hint -> context.reporter().info(hint.toString()));
    return CommandOutcome.DONE;
  }

  /** Runs the start-up checks, submits the job and, unless detached, follows it to its end. */
  public CommandOutcome run(boolean untilCaughtUp) throws Exception {
    CheckedPipeline checked = runChecks(false).orElse(null);
    if (checked == null) {
      return CommandOutcome.REFUSED;
    }
    LogPositions sourceEnd;
    try {
      boolean needsEnd = untilCaughtUp || !checked.source().loadsInChunks();
      sourceEnd = needsEnd ? checked.source().currentEnd() : LogPositions.NONE;
    } catch (EspelhoException e) {
      context.findings().problem(e);
      context.reporter().error(FailureMessages.explain(e));
      return CommandOutcome.REFUSED;
    }
    if (context.isStopRequested()) {
      return untilCaughtUp ? CommandOutcome.FAILED : CommandOutcome.DONE;
    }
    FlinkHost host = context.host();
    if (!host.isPlanning()) {
      EmptyFolderCleanup.removeFrom(checked.stateDirectory());
      LOG.info(
          "Pipeline {} {}. Submission {} restores {}.",
          pipeline.name(),
          checked.summary(),
          checked.submission().owner(),
          Objects.requireNonNullElse(checked.restorePoint().path(), "nothing"));
    }
    CommitPosition outdated = untilCaughtUp && checked.mayBackfill() ? lastCommit(checked) : null;
    companion.addTo(ReplicationJob.define(host.env(), checked, sourceEnd, untilCaughtUp));
    context.reporter().info("Pipeline " + pipeline.name() + " " + checked.summary() + ".");
    companion.describe().ifPresent(context.reporter()::info);
    RunningJob job;
    try {
      job = host.submit();
    } catch (EspelhoException e) {
      context.reporter().error(FailureMessages.explain(e));
      return CommandOutcome.REFUSED;
    }
    try (job) {
      job.webUi().ifPresent(address -> context.reporter().info("Flink's web UI: " + address));
      if (!untilCaughtUp && !host.isAttached()) {
        return CommandOutcome.DONE;
      }
      return new JobMonitor(
              context, checked, job, companion, untilCaughtUp ? sourceEnd : null, outdated)
          .awaitEnd();
    }
  }

  /** A run gives advice only when it is about to load a table. */
  private Optional<CheckedPipeline> runChecks(boolean withAdvice) {
    Optional<CheckedPipeline> checked =
        new StartupChecks(
                pipeline, source, target, context.host(), context.trustTarget(), context.findings())
            .check();
    if (withAdvice || checked.filter(StreamRunner::beginsLoad).isPresent()) {
      context.findings().warnOfAdvice();
    }
    context.reporter().findings(context.findings());
    return checked;
  }

  private static boolean beginsLoad(CheckedPipeline checked) {
    return checked.progress().values().stream()
        .anyMatch(table -> table.stage() == MarkerTableEntry.Stage.UNTOUCHED);
  }

  /**
   * On an idle source the last commit is already at the source's end, but it cannot know of a
   * backfill that this run finds due. The job's first commit does.
   */
  private static @Nullable CommitPosition lastCommit(CheckedPipeline checked) {
    return checked
        .stateDirectory()
        .markers()
        .read()
        .flatMap(marker -> marker.replicaOf(checked.pipeline().suffix()))
        .map(replica -> replica.progress().applied())
        .orElse(null);
  }
}
