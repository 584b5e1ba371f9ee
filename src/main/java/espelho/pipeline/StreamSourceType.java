package espelho.pipeline;

import espelho.commit.store.StateStore;
import espelho.config.PipelineSettings;
import espelho.job.JobCompanion;
import espelho.job.StartCommandContext;
import espelho.job.StreamRunner;
import espelho.ops.InspectedPipeline;
import espelho.ops.cutover.CatchUpCheck;
import espelho.ops.cutover.StreamCatchUpCheck;
import espelho.ops.status.PipelineStatus;
import espelho.ops.status.StreamStatus;
import espelho.ops.status.TargetStatus;
import espelho.report.CommandOutcome;
import espelho.source.ChangeSource;
import java.time.Instant;

/** A type of source that has a change log, which a continuous Flink job reads. */
public interface StreamSourceType extends SourceType {
  /** The source, without tables until {@link ChangeSource#withTables}. It opens no connection. */
  ChangeSource changeSource(PipelineSettings pipeline);

  @Override
  default CommandOutcome check(ResolvedPipeline pipeline, StartCommandContext context) {
    return runner(pipeline, context).check();
  }

  @Override
  default CommandOutcome run(
      ResolvedPipeline pipeline, StartCommandContext context, RunOptions options) throws Exception {
    return runner(pipeline, context).run(options.untilCaughtUp());
  }

  @Override
  default PipelineStatus status(
      ResolvedPipeline pipeline, StateStore store, String stateDir, Instant now) {
    PipelineSettings settings = pipeline.settings();
    ChangeSource source = changeSource(settings);
    TargetStatus target =
        pipeline.target().status(settings, store, stateDir, source.loadsInChunks());
    return new StreamStatus(settings, source, target, now).read(store.markers());
  }

  @Override
  default CatchUpCheck catchUpCheck(InspectedPipeline inspected) {
    return new StreamCatchUpCheck(
        inspected, changeSource(inspected.pipeline()).withTables(inspected.tables()));
  }

  private StreamRunner runner(ResolvedPipeline pipeline, StartCommandContext context) {
    return new StreamRunner(
        pipeline.settings(),
        changeSource(pipeline.settings()),
        pipeline.target(),
        context,
        JobCompanion.NONE);
  }
}
