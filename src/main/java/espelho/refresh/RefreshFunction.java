package espelho.refresh;

import static java.util.Objects.requireNonNull;

import espelho.flink.compat.RestartSuppression;
import espelho.flink.operator.StatusText;
import espelho.model.TableName;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichFlatMapFunction;
import org.apache.flink.api.common.state.CheckpointListener;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.util.Collector;
import org.jspecify.annotations.Nullable;

/**
 * The operator that hosts a {@link RefreshScheduler}, with its metrics and its rows in the web UI.
 * It ignores its input and never delays a barrier, so a refresh cannot hold up the stream. It has
 * no state, so a savepoint fits the job with or without it.
 */
final class RefreshFunction<T> extends RichFlatMapFunction<T, Void> implements CheckpointListener {
  private static final long serialVersionUID = 1L;

  private final RefreshPlan plan;
  private transient @Nullable RefreshScheduler scheduler;
  private transient boolean started;

  RefreshFunction(RefreshPlan plan) {
    this.plan = plan;
  }

  /** The name of a table's accumulator. Those of one job share a namespace. */
  static String rowName(TableName source) {
    return source + " (query)";
  }

  @Override
  public void open(OpenContext context) {
    scheduler = new RefreshScheduler(plan);
    scheduler.schedules().forEach((table, schedule) -> show(table.source(), schedule));
  }

  private void show(TableName source, RefreshSchedule schedule) {
    getRuntimeContext().addAccumulator(rowName(source), new StatusText(schedule::describe));
    MetricGroup table = getRuntimeContext().getMetricGroup().addGroup("table", source.toString());
    Map.<String, Gauge<Long>>of(
            "refreshFailures", schedule::failures,
            "millisSinceRefresh", schedule::millisSinceRefresh,
            "refreshDelayMillis", schedule::delayMillis,
            "refreshDurationMillis", schedule::durationMillis,
            "refreshRowsRead", () -> schedule.counts().read(),
            "refreshRowsQuarantined", () -> schedule.counts().quarantined())
        .forEach(table::gauge);
  }

  @Override
  public void flatMap(T ignored, Collector<Void> nothing) {}

  /**
   * The first completed checkpoint shows that the committer has taken the pipeline over, so a copy
   * of the job that it refuses refreshes nothing.
   */
  @Override
  public void notifyCheckpointComplete(long checkpointId) {
    RefreshScheduler running = requireNonNull(scheduler);
    Optional<Throwable> fatal = running.fatalFailure();
    if (fatal.isPresent()) {
      throw RestartSuppression.classify(fatal.get());
    }
    if (!started) {
      started = true;
      running.start();
    }
  }

  @Override
  public void close() throws InterruptedException {
    if (scheduler != null) {
      scheduler.close();
    }
  }
}
