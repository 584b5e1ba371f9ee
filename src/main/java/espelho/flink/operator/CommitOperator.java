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
import espelho.model.LogPositions;
import espelho.model.SourceUpkeep;
import espelho.state.CommitterStateSerializer;
import espelho.state.directory.RestorePointLabel;
import espelho.state.directory.StateDirectory;
import espelho.state.directory.TableBindingsFile;
import java.io.Serializable;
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
 * Runs the {@link Committer} as a Flink operator with parallelism 1. At each barrier the batches
 * received become a committable in its state, which is applied to the target when that checkpoint
 * completes, or after a restore. Writing starts at the barrier, in a transaction that only the
 * completion commits.
 *
 * <p>A commit is applied on the {@link CommitThread} while the next one's batches arrive. The next
 * checkpoint waits for it, which is how a slow target holds back the source's byte budget.
 */
public final class CommitOperator extends AbstractStreamOperator<Void>
    implements OneInputStreamOperator<StreamMessage, Void> {

  private static final long serialVersionUID = 1L;
  private static final Logger LOG = LoggerFactory.getLogger(CommitOperator.class);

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
  private transient @Nullable Running running;

  CommitOperator(Setup setup, CheckpointPacer pacer) {
    this.setup = setup;
    this.pacer = pacer;
  }

  /** What the task's own thread holds while it runs. */
  private static final class Running {
    private final Committer committer;
    private CommittableBuilder builder = new CommittableBuilder();

    /** Held from initializeState to open, and from prepareSnapshotPreBarrier to snapshotState. */
    private @Nullable CommitterState state;

    private long stopSavepointId = -1;

    Running(Committer committer) {
      this.committer = committer;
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
    CommitTarget target = setup.target.get();
    if (target instanceof CommitTarget.SupportsIndexRebuilds database) {
      // The load's next step, or its end, need not wait for the regular checkpoint.
      database.onIndexBuildsEnded(pacer::requestOnceIdle);
    }
    running = new Running(new Committer(setup, target, restorePoints, this));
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
    Running task = requireNonNull(running);
    CommitterState restored = task.state;
    task.state = null;
    task.committer.begin(restored);
  }

  @Override
  public void processElement(StreamRecord<StreamMessage> element) {
    Running task = requireNonNull(running);
    StreamMessage message = element.getValue();
    if (message instanceof StreamMessage.ReadyBatch ready) {
      task.builder.add(ready.batch());
      task.committer.columns().noteRows(ready.batch().table());
      pacer.onBytesBatched(ready.batch().tuples().length);
    } else if (message instanceof StreamMessage.ReaderProgress progress) {
      task.builder.advanceTo(progress.positions(), progress.oldestSourceMillis());
      pacer.onBytesRead(progress.bytes());
    } else if (message instanceof StreamMessage.LoadPaused) {
      pacer.requestOnceIdle();
    } else if (message instanceof StreamMessage.NewColumn newColumn) {
      task.builder.requestColumn(newColumn.column());
    } else if (message instanceof StreamMessage.WiderColumn wider) {
      task.committer.columns().requestWider(wider.column());
    } else if (message instanceof StreamMessage.BufferFlushed flushed) {
      task.builder.endStep(flushed.table());
    } else if (message instanceof StreamMessage.EmptyTable empty) {
      task.builder.emptyTable(empty.table());
    } else if (message instanceof StreamMessage.LoadStateChanged load) {
      task.builder.setLoadState(load.table(), load.state());
    } else if (message instanceof StreamMessage.Skipped skipped) {
      task.builder.addSkipped(skipped.table(), skipped.counts());
    } else {
      task.committer.observe((StreamMessage.Health) message);
    }
  }

  @Override
  public void prepareSnapshotPreBarrier(long checkpointId) throws Exception {
    Running task = requireNonNull(running);
    pacer.barrierArrived();
    CommittableBuilder arrived = task.builder;
    task.builder = new CommittableBuilder();
    task.state = task.committer.prepareCommit(checkpointId, arrived);
    pacer.barrierPassed();
  }

  @Override
  public void snapshotState(StateSnapshotContext context) throws Exception {
    super.snapshotState(context);
    Running task = requireNonNull(running);
    CommitterStateSerializer.snapshot(requireNonNull(task.state), context);
    task.state = null;
  }

  @Override
  public OperatorSnapshotFutures snapshotState(
      long checkpointId, long timestamp, CheckpointOptions options, CheckpointStreamFactory streams)
      throws Exception {
    Running task = requireNonNull(running);
    Optional<String> savepoint = CommitterTaskInternals.stopSavepoint(options);
    // A savepoint is not prewritten, because Flink may never report that it is complete.
    if (!CommitterTaskInternals.isSavepoint(options)) {
      task.committer.prewriteAsync(checkpointId);
    } else if (savepoint.isPresent()) {
      task.stopSavepointId = checkpointId;
      task.committer.recordStopSavepoint(savepoint.get());
    }
    return super.snapshotState(checkpointId, timestamp, options, streams);
  }

  @Override
  public void notifyCheckpointComplete(long checkpointId) throws Exception {
    super.notifyCheckpointComplete(checkpointId);
    Running task = requireNonNull(running);
    if (checkpointId == task.stopSavepointId) {
      // Synchronous, because a task that stops with a savepoint ends when this method returns.
      task.committer.commit(checkpointId);
    } else {
      pacer.commitStarted();
      task.committer.commitAsync(checkpointId, pacer::commitEnded);
    }
  }

  @Override
  public void close() throws Exception {
    if (running != null) {
      running.committer.close();
    }
    super.close();
  }
}
