package espelho.flink.operator;

import static java.util.Objects.requireNonNull;

import espelho.commit.CommitProtocol;
import espelho.commit.CommitTarget;
import espelho.commit.CommittableBuilder;
import espelho.commit.CommitterState;
import espelho.commit.resume.JobSubmission;
import espelho.commit.store.SnapshotLocations;
import espelho.model.LogPositions;
import espelho.state.CommitterRawState;
import espelho.state.directory.BindingsFile;
import espelho.state.directory.SnapshotLabel;
import espelho.state.directory.StateDirectory;
import java.io.Serializable;
import java.time.Clock;
import java.time.Duration;
import org.apache.flink.runtime.checkpoint.CheckpointOptions;
import org.apache.flink.runtime.checkpoint.SavepointType;
import org.apache.flink.runtime.state.CheckpointStreamFactory;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.runtime.state.filesystem.AbstractFsCheckpointStorageAccess;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.operators.OperatorSnapshotFutures;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.util.function.SerializableSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Runs the {@link CommitProtocol} in Flink, with parallelism 1.
 *
 * <p>A commit is applied in the background while the next one's batches arrive. The next checkpoint
 * waits for it, which is how a slow target reaches the source's budget.
 */
public final class CommitOperator extends AbstractStreamOperator<Void>
    implements OneInputStreamOperator<StreamMessage, Void> {

  private static final long serialVersionUID = 1L;
  private static final Duration KEEP_ALIVE_INTERVAL = Duration.ofSeconds(5);

  /**
   * What a committer is made from.
   *
   * @param restoredFrom the snapshot that the job was submitted with
   */
  public record Setup(
      JobSubmission submission,
      StateDirectory stateDirectory,
      BindingsFile bindings,
      @Nullable String restoredFrom,
      SerializableSupplier<CommitTarget> target,
      SerializableSupplier<LogPositions> sourceEnd,
      CommitProtocol.Limits limits)
      implements Serializable {}

  private final Setup setup;
  private final transient CheckpointPacer pacer;
  private transient @Nullable Running running;
  private transient @Nullable SourceEndProbe sourceEnd;

  CommitOperator(Setup setup, CheckpointPacer pacer) {
    this.setup = setup;
    this.pacer = pacer;
  }

  private static final class Running {
    private final CommitThread thread;
    private final CommitProtocol protocol;
    private final CommitMetrics metrics;
    private final TargetColumnMonitor columns;
    private CommittableBuilder open = new CommittableBuilder();

    /** On its way out of Flink's state, or into it. */
    private @Nullable CommitterState state;

    private long stoppingAt = -1;
    private long keptAliveNanos = System.nanoTime();

    Running(
        CommitThread thread,
        CommitProtocol protocol,
        CommitMetrics metrics,
        TargetColumnMonitor columns) {
      this.columns = columns;
      this.thread = thread;
      this.protocol = protocol;
      this.metrics = metrics;
    }
  }

  @Override
  public void initializeState(StateInitializationContext context) throws Exception {
    super.initializeState(context);
    CommitterState restored =
        CommitterRawState.restore(context, SnapshotLabel.of(setup.submission).stateName());
    CommitTarget target = setup.target.get();
    CommitThread thread =
        new CommitThread(target, getContainingTask().getEnvironment()::failExternally);
    SnapshotLocations job =
        new SnapshotLocations(
            setup.submission.owner(),
            getRuntimeContext().getJobInfo().getJobId().toHexString(),
            null,
            setup.restoredFrom);
    sourceEnd = new SourceEndProbe(setup.sourceEnd);
    CommitProtocol protocol =
        new CommitProtocol(
            setup.submission,
            job,
            target,
            setup.stateDirectory,
            sourceEnd,
            thread,
            Clock.systemUTC(),
            setup.limits);
    running =
        new Running(
            thread,
            protocol,
            new CommitMetrics(
                getMetricGroup(), setup.submission.tables().keySet(), Clock.systemUTC()),
            new TargetColumnMonitor(setup.bindings));
    running.state = restored;
  }

  @Override
  public void open() throws Exception {
    Running now = requireNonNull(running);
    CommitterState restored = now.state;
    now.state = null;
    now.thread.run(
        () -> {
          now.protocol.begin(restored);
          now.metrics.observe(now.protocol);
        });
    now.thread.start(() -> commit(now, CommitProtocol.RESTORED));
  }

  @Override
  public void processElement(StreamRecord<StreamMessage> element) {
    Running now = requireNonNull(running);
    StreamMessage message = element.getValue();
    if (message instanceof StreamMessage.Folded folded) {
      now.open.add(folded.batch());
      now.columns.saw(folded.batch().table());
      pacer.folded(folded.batch().tuples().length);
    } else if (message instanceof StreamMessage.Reached reached) {
      now.open.reach(reached.positions(), reached.oldestSourceMillis());
      pacer.read(reached.bytes());
    } else if (message instanceof StreamMessage.NewColumn wanted) {
      now.open.want(wanted.column());
    } else if (message instanceof StreamMessage.Flushed flushed) {
      now.open.flushed(flushed.table());
    } else if (message instanceof StreamMessage.Empty empty) {
      now.open.empty(empty.table());
    } else if (message instanceof StreamMessage.Load load) {
      now.open.report(load.table(), load.state());
    } else if (message instanceof StreamMessage.LeftOut leftOut) {
      now.open.count(leftOut.table(), leftOut.tally());
    } else {
      now.metrics.observe((StreamMessage.Health) message);
    }
  }

  @Override
  public void prepareSnapshotPreBarrier(long checkpointId) throws Exception {
    Running now = requireNonNull(running);
    pacer.barrierArrived();
    CommittableBuilder arrived = now.open;
    now.open = new CommittableBuilder();
    now.state =
        now.thread.call(
            () -> {
              now.columns.check(arrived, now.protocol);
              CommitterState state = now.protocol.seal(checkpointId, arrived);
              now.metrics.observe(now.protocol);
              return state;
            });
    pacer.barrier();
  }

  @Override
  public void snapshotState(StateSnapshotContext context) throws Exception {
    super.snapshotState(context);
    Running now = requireNonNull(running);
    CommitterRawState.snapshot(requireNonNull(now.state), context);
    now.state = null;
  }

  @Override
  public OperatorSnapshotFutures snapshotState(
      long checkpointId, long timestamp, CheckpointOptions options, CheckpointStreamFactory streams)
      throws Exception {
    if (options.getCheckpointType() instanceof SavepointType type && type.isSynchronous()) {
      Running now = requireNonNull(running);
      String savepoint =
          AbstractFsCheckpointStorageAccess.decodePathFromReference(options.getTargetLocation())
              .toString();
      now.stoppingAt = checkpointId;
      now.thread.run(() -> now.protocol.stoppingAt(savepoint));
    }
    return super.snapshotState(checkpointId, timestamp, options, streams);
  }

  @Override
  public void notifyCheckpointComplete(long checkpointId) throws Exception {
    super.notifyCheckpointComplete(checkpointId);
    Running now = requireNonNull(running);
    if (checkpointId == now.stoppingAt) {
      // The task ends when this returns.
      now.thread.run(() -> commit(now, checkpointId));
    } else {
      pacer.commitStarted();
      now.thread.start(
          () -> {
            commit(now, checkpointId);
            pacer.commitEnded();
          });
    }
  }

  private static void commit(Running now, long checkpointId) {
    now.metrics.measure(now.protocol, () -> now.protocol.checkpointComplete(checkpointId));
    if (checkpointId != CommitProtocol.RESTORED) {
      now.metrics.checkpointHandled();
    }
    now.protocol.reportStalled(now.metrics.isSourceStalled());
    if (System.nanoTime() - now.keptAliveNanos > KEEP_ALIVE_INTERVAL.toNanos()) {
      now.protocol.keepAlive();
      now.keptAliveNanos = System.nanoTime();
    }
  }

  @Override
  public void close() throws Exception {
    if (running != null) {
      running.thread.close();
    }
    if (sourceEnd != null) {
      sourceEnd.close();
    }
    super.close();
  }
}
