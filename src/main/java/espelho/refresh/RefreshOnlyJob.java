package espelho.refresh;

import espelho.flink.host.FlinkHost;
import espelho.flink.host.RunningJob;
import espelho.job.FailureMessages;
import espelho.job.FlinkSettings;
import espelho.job.JobMonitor;
import espelho.job.StartCommandContext;
import espelho.model.EspelhoException;
import espelho.report.CommandOutcome;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimiterStrategy;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.connector.datagen.source.DataGeneratorSource;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** The job of a stream's pipeline in which every table has {@code read: query}. */
public record RefreshOnlyJob(RefreshPlan plan, StartCommandContext context) {
  private static final Duration POLL_INTERVAL = Duration.ofSeconds(1);

  /** Submits the job and, unless detached, follows it to its end. */
  public CommandOutcome run() throws Exception {
    RefreshCompanion refreshes = new RefreshCompanion(plan);
    StreamExecutionEnvironment env = context.host().env();
    env.configure(settings());
    // A job needs a source. Nothing uses these numbers.
    refreshes.addTo(
        env.fromSource(
                new DataGeneratorSource<>(
                    number -> number, Long.MAX_VALUE, RateLimiterStrategy.perSecond(1), Types.LONG),
                WatermarkStrategy.noWatermarks(),
                "Clock")
            .uid("espelho/clock"));
    refreshes.describe().ifPresent(context.reporter()::info);
    try (RunningJob job = context.host().submit()) {
      job.webUi().ifPresent(address -> context.reporter().info("Flink's web UI: " + address));
      return context.host().isAttached() ? follow(job.client(), refreshes) : CommandOutcome.DONE;
    } catch (EspelhoException e) {
      return context.reporter().refuse(FailureMessages.explain(e));
    }
  }

  /** The checkpoints hold nothing of value. They turn on restarts, and show that the job lives. */
  private Configuration settings() {
    return new Configuration()
        .set(PipelineOptions.NAME, FlinkSettings.jobName(plan.pipeline()))
        .set(CoreOptions.DEFAULT_PARALLELISM, 1)
        .set(PipelineOptions.MAX_PARALLELISM, FlinkHost.MAX_PARALLELISM)
        .set(ExecutionOptions.RUNTIME_MODE, RuntimeExecutionMode.STREAMING)
        .set(CheckpointingOptions.CHECKPOINTING_INTERVAL, POLL_INTERVAL)
        .set(CheckpointingOptions.CHECKPOINT_STORAGE, "jobmanager")
        .set(StateRecoveryOptions.SAVEPOINT_IGNORE_UNCLAIMED_STATE, true);
  }

  private CommandOutcome follow(JobClient job, RefreshCompanion refreshes) {
    CompletableFuture<Throwable> ended = job.getJobExecutionResult().handle((done, why) -> why);
    CompletableFuture<Object> interrupted = CompletableFuture.anyOf(ended, context.stop().get());
    while (!interrupted.isDone()) {
      refreshes.report(job, context.reporter());
      interrupted
          .copy()
          .completeOnTimeout(null, POLL_INTERVAL.toSeconds(), TimeUnit.SECONDS)
          .join();
    }
    // Cancelling fails only if the job has already ended, and then that ending is reported.
    job.cancel().exceptionally(failure -> null).join();
    if (JobMonitor.reportFailure(ended.join(), context.reporter())) {
      return CommandOutcome.FAILED;
    }
    context.reporter().info("Stopped. Run it again to resume.");
    return CommandOutcome.DONE;
  }
}
