package espelho.flink.operator;

import static java.util.Objects.requireNonNull;

import espelho.commit.CommitProtocol;
import espelho.commit.CommittableBuilder;
import espelho.commit.CommitterState;
import espelho.commit.resume.JobSubmission;
import espelho.commit.store.RestorePointLocations;
import espelho.commit.target.CommitTarget;
import espelho.flink.compat.CommitterTaskInternals;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.model.LogPositions;
import espelho.model.SourceUpkeep;
import espelho.progress.StatusReport;
import espelho.state.CommitterStateSerializer;
import espelho.state.directory.RestorePointLabel;
import espelho.state.directory.StateDirectory;
import espelho.state.directory.TableBindingsFile;
import java.io.Serializable;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import org.apache.flink.runtime.checkpoint.CheckpointOptions;
import org.apache.flink.runtime.state.CheckpointStreamFactory;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.operators.OperatorSnapshotFutures;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.util.function.SerializableFunction;
import org.apache.flink.util.function.SerializableSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The committer: runs the {@link CommitProtocol} as a Flink operator with parallelism 1. At each
 * barrier the batches received become a committable in its state, which is applied to the target
 * when that checkpoint completes, or after a restore. Writing starts at the barrier, in a
 * transaction that only the completion commits.
 *
 * <p>A commit is applied on the {@link CommitThread} while the next one's batches arrive. The next
 * checkpoint waits for it, which is how a slow target holds back the source's byte budget.
 */
public final class CommitOperator extends AbstractStreamOperator<Void>
    implements OneInputStreamOperator<StreamMessage, Void> {

  private static final long serialVersionUID = 1L;
  private static final Logger LOG = LoggerFactory.getLogger(CommitOperator.class);
  private static final Duration KEEP_ALIVE_INTERVAL = Duration.ofSeconds(5);

  /** A checkpoint that hangs or fails must not keep rows locked and vacuum waiting. */
  private static final Duration PREWRITE_TIMEOUT = Duration.ofSeconds(5);

  /** Serialized into the job graph. {@code restoredFrom} is the restore point submitted with it. */
  public record Setup(
      JobSubmission submission,
      StateDirectory stateDirectory,
      TableBindingsFile bindings,
      @Nullable String restoredFrom,
      SerializableSupplier<CommitTarget> target,
      SerializableSupplier<LogPositions> sourceEnd,
      SerializableFunction<LogPositions, Optional<CheckFindings.Finding>> sourceGap,
      SerializableSupplier<Optional<SourceUpkeep>> upkeep,
      CommitProtocol.Limits limits,
      Duration checkpointInterval,
      List<String> startupWarnings)
      implements Serializable {}

  private final Setup setup;
  private final transient CheckpointPacer pacer;
  private transient @Nullable Committer running;

  CommitOperator(Setup setup, CheckpointPacer pacer) {
    this.setup = setup;
    this.pacer = pacer;
  }

  /** The parts that exist only while the task runs. */
  private final class Committer {
    private final CommitThread thread;
    private final CommitProtocol protocol;
    private final SourceEndProbe sourceEnd = new SourceEndProbe(setup.sourceEnd);
    private final TargetColumnMonitor columns = new TargetColumnMonitor(setup.bindings);
    private final Optional<SourceUpkeepRunner> upkeep =
        setup.upkeep.get().map(it -> new SourceUpkeepRunner(it, setup.stateDirectory));
    private final CommitMetrics metrics =
        new CommitMetrics(getMetricGroup(), setup.submission.tables().keySet(), Clock.systemUTC());
    private final StatusPublisher status;
    private CommittableBuilder builder = new CommittableBuilder();

    /** Held from initializeState to open, and from prepareSnapshotPreBarrier to snapshotState. */
    private @Nullable CommitterState state;

    private long stopSavepointId = -1;

    /** The checkpoint whose changes may be in an open transaction. Used on the commit thread. */
    private long prewrittenId = -1;

    private long lastKeepAliveNanos = System.nanoTime();

    Committer(CommitTarget target, RestorePointLocations restorePoints) {
      if (target instanceof CommitTarget.SupportsIndexRebuilds database) {
        // The load's next step, or its end, need not wait for the regular checkpoint.
        database.onIndexBuildsEnded(pacer::onLoadPaused);
      }
      thread = new CommitThread(target, CommitterTaskInternals.failureHandler(CommitOperator.this));
      protocol =
          new CommitProtocol(
              setup.submission,
              restorePoints,
              target,
              setup.stateDirectory,
              sourceEnd,
              thread,
              Clock.systemUTC(),
              setup.limits);
      status =
          new StatusPublisher(
              setup,
              getRuntimeContext(),
              () -> new StatusReport(metrics.health(thread), setup.checkpointInterval));
    }

    /** The takeover lasts as long as an outage of the target, and the status must not be blank. */
    void showMarker() {
      try {
        setup
            .stateDirectory
            .markers()
            .read()
            .flatMap(marker -> marker.replicaOf(setup.submission.suffix()))
            .ifPresent(metrics::observe);
      } catch (EspelhoException unreadable) {
        LOG.debug("The takeover reads the marker again, and reports the failure.", unreadable);
      }
    }

    /**
     * Refuses an older savepoint whose changes the source has lost. After the takeover it would be
     * the marker's restore point, and the next start would fail too.
     */
    void requireResumable(LogPositions restored) {
      setup
          .stateDirectory
          .markers()
          .read()
          .filter(marker -> !marker.owner().equals(setup.submission.owner()))
          .flatMap(marker -> marker.replicaOf(setup.submission.suffix()))
          .filter(replica -> !restored.covers(replica.applied()))
          .flatMap(ahead -> setup.sourceGap.apply(restored))
          .ifPresent(
              gap -> {
                throw new EspelhoException(EspelhoException.Kind.LOST_POSITION, gap.toString());
              });
    }

    void prewrite(long checkpointId) {
      prewrittenId = checkpointId;
      metrics.measurePrewrite(protocol::prewrite);
      thread.runLater(
          PREWRITE_TIMEOUT,
          () -> {
            if (prewrittenId == checkpointId) {
              // Like any other use of the target, this rolls the transaction back.
              protocol.keepAlive();
            }
          });
    }

    void commit(long checkpointId) {
      if (checkpointId >= prewrittenId) {
        prewrittenId = -1;
      }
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

  @Override
  public void initializeState(StateInitializationContext context) throws Exception {
    super.initializeState(context);
    CommitterState restored =
        CommitterStateSerializer.restore(
            context, RestorePointLabel.of(setup.submission).stateName());
    logRestore(context.getRestoredCheckpointId(), restored != null);
    String jobId = getRuntimeContext().getJobInfo().getJobId().toHexString();
    RestorePointLocations restorePoints =
        new RestorePointLocations(setup.submission.owner(), jobId, null, setup.restoredFrom);
    running = new Committer(setup.target.get(), restorePoints);
    running.state = restored;
  }

  private void logRestore(OptionalLong checkpoint, boolean hasState) {
    String pipeline = setup.submission.pipeline();
    if (hasState && checkpoint.isPresent()) {
      String origin = setup.restoredFrom == null ? "no restore point" : setup.restoredFrom;
      LOG.info(
          "Pipeline {} has restored checkpoint {}. Its job was submitted with {}.",
          pipeline,
          checkpoint.getAsLong(),
          origin);
    } else {
      LOG.info("Pipeline {} starts without restored state.", pipeline);
    }
  }

  @Override
  public void open() throws Exception {
    Committer committer = requireNonNull(running);
    CommitterState restored = committer.state;
    committer.state = null;
    committer.thread.run(
        () -> {
          committer.showMarker();
          if (restored != null) {
            committer.requireResumable(restored.end().positions());
          }
          committer.protocol.begin(restored);
          committer.metrics.observe(committer.protocol);
        });
    committer.thread.runAsync(() -> committer.commit(CommitProtocol.RESTORED));
  }

  @Override
  public void processElement(StreamRecord<StreamMessage> element) {
    Committer committer = requireNonNull(running);
    StreamMessage message = element.getValue();
    if (message instanceof StreamMessage.ReadyBatch ready) {
      committer.builder.add(ready.batch());
      committer.columns.noteRows(ready.batch().table());
      pacer.onBytesBatched(ready.batch().tuples().length);
    } else if (message instanceof StreamMessage.ReaderProgress progress) {
      committer.builder.advanceTo(progress.positions(), progress.oldestSourceMillis());
      pacer.onBytesRead(progress.bytes());
    } else if (message instanceof StreamMessage.LoadPaused) {
      pacer.onLoadPaused();
    } else if (message instanceof StreamMessage.NewColumn newColumn) {
      committer.builder.requestColumn(newColumn.column());
    } else if (message instanceof StreamMessage.WiderColumn wider) {
      committer.columns.requestWider(wider.column());
    } else if (message instanceof StreamMessage.BufferFlushed flushed) {
      committer.builder.endStep(flushed.table());
    } else if (message instanceof StreamMessage.EmptyTable empty) {
      committer.builder.emptyTable(empty.table());
    } else if (message instanceof StreamMessage.LoadStateChanged load) {
      committer.builder.setLoadState(load.table(), load.state());
    } else if (message instanceof StreamMessage.Skipped skipped) {
      committer.builder.addSkipped(skipped.table(), skipped.counts());
    } else {
      committer.metrics.observe((StreamMessage.Health) message);
    }
  }

  @Override
  public void prepareSnapshotPreBarrier(long checkpointId) throws Exception {
    Committer committer = requireNonNull(running);
    pacer.barrierArrived();
    CommittableBuilder arrived = committer.builder;
    committer.builder = new CommittableBuilder();
    committer.state =
        committer.thread.call(
            () -> {
              committer.columns.check(arrived, committer.protocol);
              CommitterState state = committer.protocol.prepareCommit(checkpointId, arrived);
              committer.metrics.observe(committer.protocol);
              return state;
            });
    pacer.barrierPassed();
  }

  @Override
  public void snapshotState(StateSnapshotContext context) throws Exception {
    super.snapshotState(context);
    Committer committer = requireNonNull(running);
    CommitterStateSerializer.snapshot(requireNonNull(committer.state), context);
    committer.state = null;
  }

  @Override
  public OperatorSnapshotFutures snapshotState(
      long checkpointId, long timestamp, CheckpointOptions options, CheckpointStreamFactory streams)
      throws Exception {
    Committer committer = requireNonNull(running);
    Optional<String> savepoint = CommitterTaskInternals.stopSavepoint(options);
    // Flink tells no task that a savepoint is complete, unless the job stops with it.
    if (!CommitterTaskInternals.isSavepoint(options)) {
      committer.thread.runAsync(() -> committer.prewrite(checkpointId));
    } else if (savepoint.isPresent()) {
      committer.stopSavepointId = checkpointId;
      committer.thread.run(() -> committer.protocol.recordStopSavepoint(savepoint.get()));
    }
    return super.snapshotState(checkpointId, timestamp, options, streams);
  }

  @Override
  public void notifyCheckpointComplete(long checkpointId) throws Exception {
    super.notifyCheckpointComplete(checkpointId);
    Committer committer = requireNonNull(running);
    if (checkpointId == committer.stopSavepointId) {
      // Synchronous, because a task that stops with a savepoint ends when this method returns.
      committer.thread.run(() -> committer.commit(checkpointId));
    } else {
      pacer.commitStarted();
      committer.thread.runAsync(
          () -> {
            committer.commit(checkpointId);
            pacer.commitEnded();
          });
    }
  }

  @Override
  public void close() throws Exception {
    if (running != null) {
      running.status.close();
      running.thread.close();
      running.sourceEnd.close();
      running.upkeep.ifPresent(SourceUpkeepRunner::close);
    }
    super.close();
  }
}
