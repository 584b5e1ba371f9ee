package espelho.query.job;

import espelho.connector.postgres.session.PostgresSession;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.model.TableName;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.ExceptionUtils;

/**
 * Runs one bounded Flink job that copies source rows into staging tables, and waits for it. It
 * takes no checkpoints and never restarts: after a failure, the next run repeats the interval.
 */
public record ExtractionJob(ExtractionHost cluster, int readers) implements Extractor {
  private static final Duration PROGRESS_INTERVAL = Duration.ofSeconds(10);

  @Override
  public boolean usesPassSession() {
    return false;
  }

  @Override
  public List<ReadCounts> run(
      ExtractionPlan plan,
      PostgresSession session,
      Consumer<String> progress,
      CompletableFuture<?> stop) {
    try {
      define(cluster.env(), plan);
      return ReadCounts.of(
          await(cluster.submit(), plan, progress, stop).getAllAccumulatorResults(), plan);
    } catch (Exception e) {
      return Collections.nCopies(plan.reads().size(), ReadCounts.failed(explain(e)));
    }
  }

  private void define(StreamExecutionEnvironment env, ExtractionPlan plan) {
    env.configure(
        new Configuration()
            .set(PipelineOptions.NAME, plan.name())
            .set(PipelineOptions.GENERIC_TYPES, false)
            .set(PipelineOptions.OBJECT_REUSE, true)
            .set(ExecutionOptions.RUNTIME_MODE, RuntimeExecutionMode.STREAMING)
            .set(RestartStrategyOptions.RESTART_STRATEGY, "disable"));
    env.getCheckpointConfig().disableCheckpointing();
    List<TableName> tables =
        plan.reads().stream().map(read -> read.layout().binding().source()).distinct().toList();
    int parallelism =
        Math.min(readers, plan.reads().stream().mapToInt(read -> read.ranges().size()).sum());
    env.fromSource(
            new JdbcRangeSource(plan),
            WatermarkStrategy.noWatermarks(),
            "Read key ranges",
            JdbcRangeReader.BLOCKS)
        .setDescription("Reads " + CheckFindings.abbreviate(tables) + " from the source's url")
        .setParallelism(parallelism)
        .flatMap(new StagingWriter(plan), Types.VOID)
        .name("Copy into staging")
        .setDescription(
            "Copies them into staging tables in database %s on %s"
                .formatted(plan.target().database(), plan.target().host()))
        .setParallelism(parallelism);
  }

  private JobExecutionResult await(
      JobClient job, ExtractionPlan plan, Consumer<String> progress, CompletableFuture<?> stop) {
    CompletableFuture<JobExecutionResult> result = job.getJobExecutionResult();
    CompletableFuture<Object> ended = result.handle((done, failure) -> true);
    while (!ended.isDone()) {
      CompletableFuture.anyOf(ended, stop)
          .completeOnTimeout(true, PROGRESS_INTERVAL.toMillis(), TimeUnit.MILLISECONDS)
          .join();
      if (stop.isDone()) {
        // Cancelling fails only if the job has already ended.
        job.cancel().exceptionally(failure -> null).join();
        break;
      } else if (!ended.isDone()) {
        Map<String, Object> soFar = job.getAccumulators().exceptionally(failure -> Map.of()).join();
        long rows =
            IntStream.range(0, plan.reads().size())
                .mapToLong(read -> ReadCounts.count(soFar, ReadCounts.ROWS + read))
                .sum();
        progress.accept(String.format(Locale.ROOT, "Reading: %,d rows are staged.", rows));
      }
    }
    return result.join();
  }

  private static EspelhoException explain(Exception failure) {
    Throwable root = failure;
    while (root.getCause() != null) {
      root = root.getCause();
    }
    String message = "The Flink job failed (" + root + "). See Flink's log, and run again.";
    ClassLoader loader = ExtractionJob.class.getClassLoader();
    return ExceptionUtils.findSerializedThrowable(failure, EspelhoException.class, loader)
        .orElseGet(() -> new EspelhoException(EspelhoException.Kind.TRANSIENT, message));
  }
}
