package espelho.flink.operator;

import espelho.commit.CommitProtocol;
import espelho.commit.Committable;
import espelho.commit.store.BlockedRows;
import espelho.commit.store.MarkerTableEntry;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.TablePhase;
import espelho.model.SourceEvent;
import espelho.model.TableName;
import espelho.progress.CommitterHealth;
import espelho.progress.CommitterHealth.Stage;
import java.time.Clock;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongSupplier;
import java.util.function.ToLongFunction;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.MetricGroup;
import org.jspecify.annotations.Nullable;

/**
 * The committer's Flink metrics. Counts come from the marker, so they survive restarts. The lag and
 * age gauges grow whenever commits stop, for whatever reason, so a stuck pipeline cannot look idle.
 */
final class CommitMetrics {

  private final Clock clock;
  private final Map<Integer, SourceEvent.Health> healthByReader = new ConcurrentHashMap<>();
  private final long startMillis;
  private volatile @Nullable ReplicaState replica;
  private volatile boolean sealed;
  private volatile Stage stage = Stage.STARTING;
  private volatile long pendingBytes;
  private volatile long oldestPendingMillis;
  private volatile long lastLagMillis;
  private volatile long lastCommitDurationMillis;
  private long prewriteMillis;
  private volatile long upToDateAtMillis;
  private volatile long sourceHealthyAtMillis;

  CommitMetrics(MetricGroup group, Set<TableName> sources, Clock clock) {
    this.clock = clock;
    startMillis = clock.millis();
    sourceHealthyAtMillis = startMillis;
    gauge(group, "lagMillis", this::lagMillis);
    gauge(group, "millisSinceLastCommit", this::millisSinceLastCommit);
    gauge(group, "currentSendTime", () -> lastCommitDurationMillis);
    gauge(group, "pendingBytes", () -> pendingBytes);
    gauge(group, "deadLettersOpen", () -> stats().openDeadLetters());
    gauge(group, "sourceStalled", () -> isSourceStalled() ? 1 : 0);
    gauge(group, "retentionHeadroomMillis", this::retentionHeadroomMillis);
    gauge(group, "numRecordsSend", this::rowsWritten);
    for (TableName source : sources) {
      MetricGroup table = group.addGroup("table", source.toString());
      tableGauge(table, source, "phase", progress -> phaseCode(progress.load().phase()));
      tableGauge(table, source, "backfilling", progress -> progress.load().backfilling() ? 1 : 0);
      tableGauge(
          table,
          source,
          "indexesMissing",
          progress -> stats().missingIndexes().getOrDefault(progress.target(), List.of()).size());
      tableGauge(table, source, "rowsEstimated", progress -> progress.load().estimatedRows());
      tableGauge(table, source, "rowsLoaded", progress -> progress.written().loaded());
      tableGauge(table, source, "rowsUpserted", progress -> progress.written().upserted());
      tableGauge(table, source, "rowsDeleted", progress -> progress.written().deleted());
      tableGauge(table, source, "rowsIgnored", MarkerTableEntry::ignoredRows);
      tableGauge(table, source, "rowsBlocked", MarkerTableEntry::blockedRows);
      tableGauge(table, source, "droppedFields", progress -> progress.skipped().droppedFields());
      tableGauge(table, source, "removedNuls", progress -> progress.skipped().removedNuls());
    }
  }

  void observe(CommitProtocol protocol) {
    List<Committable> pending = protocol.pending();
    pendingBytes = pending.stream().mapToLong(Committable::bytes).sum();
    protocol.replica().ifPresent(this::observe);
    sealed = protocol.isSealed();
    oldestPendingMillis =
        LongStream.concat(
                pending.stream().mapToLong(Committable::oldestSourceMillis),
                tables().values().stream()
                    .flatMap(table -> table.blocked().stream())
                    .filter(rows -> !rows.isDisplaced())
                    .mapToLong(BlockedRows::sinceMillis))
            .filter(millis -> millis > 0)
            .min()
            .orElse(0);
  }

  void observe(ReplicaState latest) {
    replica = latest;
    if (upToDateAtMillis == 0) {
      // Taken from the marker, so that a restart loop does not reset millisSinceLastCommit.
      upToDateAtMillis = latest.stats().committedAtMillis();
    }
  }

  void observe(StreamMessage.Health report) {
    if (!isSourceStalled()) {
      sourceHealthyAtMillis = clock.millis();
    }
    healthByReader.put(report.reader(), report.health());
  }

  /** Its time counts toward the next commit's. */
  void measurePrewrite(Runnable prewrite) {
    long start = clock.millis();
    prewrite.run();
    prewriteMillis = clock.millis() - start;
  }

  /** Runs a commit and records its lag and duration. With nothing to write, the lag is zero. */
  void measure(CommitProtocol protocol, Runnable commit) {
    Optional<ReplicaState.CommitStats> before = protocol.replica().map(ReplicaState::stats);
    long start = clock.millis();
    commit.run();
    Optional<ReplicaState.CommitStats> after = protocol.replica().map(ReplicaState::stats);
    boolean written = after.isPresent() && !after.equals(before);
    lastLagMillis = written ? Math.max(0, after.get().lagMillis()) : 0;
    if (written) {
      lastCommitDurationMillis = prewriteMillis + clock.millis() - start;
    }
    prewriteMillis = 0;
    observe(protocol);
  }

  void checkpointHandled() {
    stage = Stage.RUNNING;
    upToDateAtMillis = clock.millis();
  }

  boolean isSourceStalled() {
    return healthByReader.values().stream().anyMatch(SourceEvent.Health::stalled);
  }

  /** May be called on any thread. */
  CommitterHealth health(CommitThread thread) {
    List<String> warnings =
        healthByReader.values().stream().flatMap(reader -> reader.warnings().stream()).toList();
    return new CommitterHealth(
        clock.millis(),
        replica,
        lagMillis(),
        millisSinceLastCommit(),
        new SourceEvent.Health(isSourceStalled(), retentionHeadroomMillis(), warnings),
        thread.retrying(),
        sealed,
        thread.isClosed() ? Stage.STOPPED : stage);
  }

  private Map<TableName, MarkerTableEntry> tables() {
    ReplicaState known = replica;
    return known == null ? Map.of() : known.tables();
  }

  private ReplicaState.CommitStats stats() {
    ReplicaState known = replica;
    return known == null ? ReplicaState.CommitStats.UNKNOWN : known.stats();
  }

  private long millisSinceLastCommit() {
    return clock.millis() - (upToDateAtMillis == 0 ? startMillis : upToDateAtMillis);
  }

  private long rowsWritten() {
    return tables().values().stream()
        .map(MarkerTableEntry::written)
        .mapToLong(rows -> rows.loaded() + rows.upserted() + rows.deleted())
        .sum();
  }

  private long lagMillis() {
    long now = clock.millis();
    long waiting = oldestPendingMillis == 0 ? 0 : now - oldestPendingMillis;
    long stalledFor = isSourceStalled() ? now - sourceHealthyAtMillis : 0;
    return Math.max(lastLagMillis, Math.max(waiting, stalledFor));
  }

  private long retentionHeadroomMillis() {
    return healthByReader.values().stream()
        .mapToLong(SourceEvent.Health::retentionHeadroomMillis)
        .filter(millis -> millis >= 0)
        .min()
        .orElse(-1);
  }

  private static long phaseCode(TablePhase phase) {
    return switch (phase) {
      case WAITING -> 0;
      case LOADING -> 1;
      case CATCHING_UP -> 2;
      case STREAMING -> 3;
    };
  }

  private void tableGauge(
      MetricGroup group, TableName source, String name, ToLongFunction<MarkerTableEntry> value) {
    gauge(group, name, () -> Stream.ofNullable(tables().get(source)).mapToLong(value).sum());
  }

  private static void gauge(MetricGroup group, String name, LongSupplier value) {
    group.gauge(name, (Gauge<Long>) value::getAsLong);
  }
}
