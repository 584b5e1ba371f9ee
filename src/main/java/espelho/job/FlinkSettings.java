package espelho.job;

import static espelho.flink.host.FlinkHost.MAX_PARALLELISM;

import espelho.config.PipelineSettings;
import espelho.model.CheckFindings;
import java.time.Duration;
import java.util.Objects;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.configuration.ExternalizedCheckpointRetention;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.core.execution.CheckpointingMode;

/** Checks and sets the Flink options that the job's guarantees depend on. */
public final class FlinkSettings {

  /**
   * Effectively no timeout. A checkpoint waits for the commit before it, which has any number of
   * statements, each under its own timeout. A restart would only begin the same commit again.
   */
  private static final Duration CHECKPOINT_TIMEOUT = Duration.ofDays(365);

  private FlinkSettings() {}

  public static void check(
      PipelineSettings pipeline, ReadableConfig flink, CheckFindings findings) {
    if (flink.get(CheckpointingOptions.CHECKPOINTING_CONSISTENCY_MODE)
        != CheckpointingMode.EXACTLY_ONCE) {
      findings.problem(
          "Flink is set to at-least-once checkpoints, which let changes overtake a barrier.",
          "Set execution.checkpointing.mode to EXACTLY_ONCE.");
    }
    if (flink.get(CheckpointingOptions.ENABLE_UNALIGNED)) {
      findings.problem(
          "Flink is set to unaligned checkpoints, which let a barrier overtake changes.",
          "Set execution.checkpointing.unaligned.enabled to false.");
    }
    if (flink.get(ExecutionOptions.RUNTIME_MODE) == RuntimeExecutionMode.BATCH) {
      findings.problem(
          "Flink is set to batch mode, which takes no checkpoints.",
          "Set execution.runtime-mode to STREAMING.");
    }
    if (parallelism(pipeline, flink) > MAX_PARALLELISM) {
      findings.problem(
          "The parallelism is above " + MAX_PARALLELISM + ".",
          "Set parallelism to " + MAX_PARALLELISM + " or less.");
    }
  }

  public static int parallelism(PipelineSettings pipeline, ReadableConfig flink) {
    return Objects.requireNonNullElse(
        pipeline.parallelism(), flink.get(CoreOptions.DEFAULT_PARALLELISM));
  }

  /** Alert rules and dashboards find a pipeline by this name. */
  public static String jobName(PipelineSettings pipeline) {
    return "Espelho " + pipeline.name() + " (" + pipeline.suffix() + ")";
  }

  /** The options that the job sets on top of the cluster's. */
  public static Configuration forJob(CheckedPipeline checked, ReadableConfig cluster) {
    PipelineSettings pipeline = checked.pipeline();
    Configuration job = new Configuration();
    job.set(PipelineOptions.NAME, jobName(pipeline));
    job.set(CoreOptions.DEFAULT_PARALLELISM, parallelism(pipeline, cluster));
    job.set(PipelineOptions.MAX_PARALLELISM, MAX_PARALLELISM);
    job.set(PipelineOptions.GENERIC_TYPES, false);
    job.set(PipelineOptions.AUTO_GENERATE_UIDS, false);
    job.set(ExecutionOptions.RUNTIME_MODE, RuntimeExecutionMode.STREAMING);
    // Records are whole blocks already, and holding one back would delay a paced checkpoint.
    job.set(ExecutionOptions.BUFFER_TIMEOUT, Duration.ZERO);
    job.set(CheckpointingOptions.CHECKPOINTING_INTERVAL, pipeline.checkpointInterval());
    ConfigOption<Duration> inBacklog = CheckpointingOptions.CHECKPOINTING_INTERVAL_DURING_BACKLOG;
    if (cluster.getOptional(inBacklog).isPresent()) {
      // The load advances only as checkpoints complete.
      job.set(inBacklog, pipeline.checkpointInterval());
    }
    job.set(CheckpointingOptions.MIN_PAUSE_BETWEEN_CHECKPOINTS, Duration.ZERO);
    job.set(CheckpointingOptions.CHECKPOINTING_TIMEOUT, CHECKPOINT_TIMEOUT);
    job.set(CheckpointingOptions.CHECKPOINT_STORAGE, "filesystem");
    job.set(
        CheckpointingOptions.CHECKPOINTS_DIRECTORY,
        checked.stateDirectory().checkpoints(checked.submission().owner()));
    job.set(CheckpointingOptions.CREATE_CHECKPOINT_SUB_DIR, true);
    job.set(
        CheckpointingOptions.EXTERNALIZED_CHECKPOINT_RETENTION,
        ExternalizedCheckpointRetention.RETAIN_ON_CANCELLATION);
    if (cluster.getOptional(CheckpointingOptions.SAVEPOINT_DIRECTORY).isEmpty()) {
      job.set(CheckpointingOptions.SAVEPOINT_DIRECTORY, checked.stateDirectory().savepoints());
    }
    checked.restorePoint().configure(job);
    return job;
  }
}
