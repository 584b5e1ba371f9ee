package espelho.flink.operator;

import espelho.commit.CommitProtocol;
import espelho.commit.CommittableBuilder;
import espelho.commit.CommitterState;
import espelho.commit.store.RestorePointLocations;
import espelho.commit.target.CommitTarget;
import espelho.flink.compat.CommitterTaskInternals;
import espelho.model.EspelhoException;
import espelho.model.LogPositions;
import espelho.progress.StatusReport;
import java.time.Clock;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Drives the {@link CommitProtocol} for a {@link CommitOperator}, and keeps the metrics, the status
 * and the source's upkeep in step with it. The task's thread calls it, and the work runs on the
 * {@link CommitThread}.
 */
final class Committer {
  private static final Logger LOG = LoggerFactory.getLogger(Committer.class);
  private static final Duration KEEP_ALIVE_INTERVAL = Duration.ofSeconds(5);

  /** A checkpoint that hangs or fails must not keep rows locked and vacuum waiting. */
  private static final Duration PREWRITE_TIMEOUT = Duration.ofSeconds(5);

  private final CommitOperator.Setup setup;
  private final CommitThread thread;
  private final CommitProtocol protocol;
  private final SourceEndProbe sourceEnd;
  private final TargetColumnMonitor columns;
  private final Optional<SourceUpkeepRunner> upkeep;
  private final CommitMetrics metrics;
  private final StatusPublisher status;
  private long lastCompletedId = CommitProtocol.RESTORED;
  private long lastKeepAliveNanos = System.nanoTime();

  Committer(
      CommitOperator.Setup setup,
      CommitTarget target,
      RestorePointLocations restorePoints,
      CommitOperator operator) {
    this.setup = setup;
    sourceEnd = new SourceEndProbe(setup.sourceEnd());
    columns = new TargetColumnMonitor(setup.bindings());
    upkeep = setup.upkeep().get().map(it -> new SourceUpkeepRunner(it, setup.stateDirectory()));
    metrics =
        new CommitMetrics(
            operator.getMetricGroup(), setup.submission().tables().keySet(), Clock.systemUTC());
    thread = new CommitThread(target, CommitterTaskInternals.failureHandler(operator));
    protocol =
        new CommitProtocol(
            setup.submission(),
            restorePoints,
            target,
            setup.stateDirectory(),
            sourceEnd,
            thread,
            Clock.systemUTC(),
            setup.limits());
    status =
        new StatusPublisher(
            setup,
            operator.getRuntimeContext(),
            () -> new StatusReport(metrics.health(thread), setup.checkpointInterval()));
  }

  /** Takes over the target, and starts to apply the restored committables. */
  void begin(@Nullable CommitterState restored) throws InterruptedException {
    thread.run(
        () -> {
          showMarker();
          if (restored != null) {
            requireResumable(restored.end().positions());
          }
          protocol.begin(restored);
          metrics.observe(protocol);
        });
    thread.runAsync(() -> applyUpTo(CommitProtocol.RESTORED));
  }

  TargetColumnMonitor columns() {
    return columns;
  }

  void observe(StreamMessage.Health report) {
    metrics.observe(report);
  }

  /** Waits for the commit in progress, and returns the state to checkpoint. */
  CommitterState prepareCommit(long checkpointId, CommittableBuilder arrived)
      throws InterruptedException {
    return thread.call(
        () -> {
          columns.check(arrived, protocol);
          CommitterState state = protocol.prepareCommit(checkpointId, arrived);
          metrics.observe(protocol);
          return state;
        });
  }

  void prewriteAsync(long checkpointId) {
    thread.runAsync(
        () -> {
          metrics.measurePrewrite(protocol::prewrite);
          thread.runLater(PREWRITE_TIMEOUT, () -> rollBackUnlessCompleted(checkpointId));
        });
  }

  void recordStopSavepoint(String savepoint) throws InterruptedException {
    thread.run(() -> protocol.recordStopSavepoint(savepoint));
  }

  void commit(long checkpointId) throws InterruptedException {
    thread.run(() -> applyUpTo(checkpointId));
  }

  void commitAsync(long checkpointId, Runnable onCommitted) {
    thread.runAsync(
        () -> {
          applyUpTo(checkpointId);
          onCommitted.run();
        });
  }

  void close() throws InterruptedException {
    status.close();
    thread.close();
    sourceEnd.close();
    upkeep.ifPresent(SourceUpkeepRunner::close);
  }

  /** The takeover lasts as long as an outage of the target, and the status must not be blank. */
  private void showMarker() {
    try {
      setup
          .stateDirectory()
          .markers()
          .read()
          .flatMap(marker -> marker.replicaOf(setup.submission().suffix()))
          .ifPresent(metrics::observe);
    } catch (EspelhoException unreadable) {
      LOG.debug("The takeover reads the marker again, and reports the failure.", unreadable);
    }
  }

  /**
   * Refuses an older savepoint whose changes the source has lost. After the takeover it would be
   * the marker's restore point, and the next start would fail too.
   */
  private void requireResumable(LogPositions restored) {
    setup
        .stateDirectory()
        .markers()
        .read()
        .filter(marker -> !marker.owner().equals(setup.submission().owner()))
        .flatMap(marker -> marker.replicaOf(setup.submission().suffix()))
        .filter(replica -> !restored.covers(replica.applied()))
        .flatMap(ahead -> setup.sourceGap().apply(restored))
        .ifPresent(
            gap -> {
              throw new EspelhoException(EspelhoException.Kind.LOST_POSITION, gap.toString());
            });
  }

  private void rollBackUnlessCompleted(long checkpointId) {
    if (lastCompletedId < checkpointId) {
      // Like any other use of the target, this rolls a prewrite back.
      protocol.keepAlive();
    }
  }

  private void applyUpTo(long checkpointId) {
    lastCompletedId = Math.max(lastCompletedId, checkpointId);
    metrics.measure(protocol, () -> protocol.checkpointComplete(checkpointId));
    if (checkpointId != CommitProtocol.RESTORED) {
      metrics.checkpointHandled();
      upkeep.ifPresent(it -> it.afterCommit(checkpointId, protocol));
    }
    protocol.replica().ifPresent(status::logPhaseChanges);
    protocol.reportStalled(metrics.isSourceStalled());
    if (System.nanoTime() - lastKeepAliveNanos > KEEP_ALIVE_INTERVAL.toNanos()) {
      protocol.keepAlive();
      lastKeepAliveNanos = System.nanoTime();
    }
  }
}
