package espelho.flink.operator;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import espelho.model.EspelhoException;
import espelho.model.KafkaOffset;
import espelho.model.LogPositions;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.core.fs.Path;
import org.apache.flink.runtime.checkpoint.CheckpointOptions;
import org.apache.flink.runtime.checkpoint.OperatorSubtaskState;
import org.apache.flink.runtime.checkpoint.SavepointType;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.runtime.state.filesystem.AbstractFsCheckpointStorageAccess;
import org.apache.flink.runtime.state.memory.MemCheckpointStreamFactory;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

/** Snapshots, notifications and restores of the committer, in every order that Flink allows. */
class CommitOperatorIT extends CommitterFixture {

  @Test
  void nothingReachesTheTargetBeforeItsCheckpointCompletes() throws Exception {
    startNewTable();
    upsert(0, 1, 10);
    barrier(1);
    assertThat(rows()).containsExactly(OLD_ROW);

    complete(1);

    assertThat(rows()).containsExactly("1|10");
  }

  @Test
  void changesAreWrittenAtTheBarrierAndRolledBackIfTheirCheckpointHangs() throws Exception {
    String open =
        "select backend_xid from pg_stat_activity where usename = '$ROLE' and state = 'idle in transaction' and backend_xid is not null";
    startNewTable();
    barrier(1);
    complete(1);

    upsert(0, 1, 10);
    barrier(2);
    List<String> transaction =
        await().until(() -> replica.database.rows(open), ids -> !ids.isEmpty());
    assertThat(rowsAtOnce()).isEmpty();
    complete(2);
    assertThat(replica.database.rows("select xmin from item")).isEqualTo(transaction);

    upsert(1, 2, 20);
    barrier(3);
    await().until(() -> !replica.database.rows(open).isEmpty());
    // Later checkpoints that fail too, and bring no rows, do not put the rollback off.
    AtomicLong later = new AtomicLong(3);
    await()
        .atMost(Duration.ofSeconds(20))
        .pollInSameThread()
        .until(
            () -> {
              KafkaOffset position = new KafkaOffset("erp", 0, later.incrementAndGet());
              send(new StreamMessage.ReaderProgress(LogPositions.of(List.of(position)), 0, 0));
              barrier(later.get());
              return replica.database.rows(open).isEmpty();
            });
    assertThat(rowsAtOnce()).containsExactly("1|10");
    complete(3);
    assertThat(rows()).containsExactly("1|10", "2|20");
  }

  @Test
  void aTaskThatCannotTakeOverItsTargetStillShowsWhatWasCommitted() throws Exception {
    startNewTable();
    upsert(0, 1, 10);
    barrier(1);
    complete(1);

    // Without its state, the takeover is refused.
    assertThatThrownBy(() -> startTask(null)).hasStackTraceContaining("without its state");

    Map<String, String> status = new HashMap<>();
    harness
        .getEnvironment()
        .getAccumulatorRegistry()
        .getUserMap()
        .forEach((name, row) -> status.put(name.strip(), row.getLocalValue().toString()));
    assertThat(status.get("Last commit")).endsWith("ago");
    assertThat(status.get(TABLE.toString())).contains("1 upserted", "lag unknown");
  }

  @Test
  void aLateNotificationAppliesOnlyWhatItsCheckpointCovers() throws Exception {
    startNewTable();
    upsert(0, 1, 10);
    barrier(1);
    upsert(1, 1, 11);
    barrier(2);
    upsert(2, 2, 20);

    complete(1);
    assertThat(rows()).containsExactly("1|10");
    complete(2);
    assertThat(rows()).containsExactly("1|11");
  }

  @Test
  void aNotificationAlsoAppliesTheCheckpointsWhoseNotificationsWereSkipped() throws Exception {
    startNewTable();
    upsert(0, 1, 10);
    upsert(1, 2, 20);
    barrier(1);
    barrier(2);
    delete(2, 1);
    barrier(3);

    complete(3);

    assertThat(rows()).containsExactly("2|20");
  }

  @Test
  void aRepeatedOrOlderNotificationAppliesNothing() throws Exception {
    startNewTable();
    upsert(0, 1, 10);
    barrier(1);
    upsert(1, 2, 20);
    barrier(2);
    upsert(2, 3, 30);
    barrier(3);
    complete(2);
    negateRows();

    complete(2);
    complete(1);

    assertThat(rows()).containsExactly("1|-10", "2|-20");
  }

  @Test
  void anAbortedCheckpointsRowsWaitForTheNextCheckpointAndAreInItsState() throws Exception {
    startNewTable();
    upsert(0, 1, 10);
    barrier(1);
    harness.getOperator().notifyCheckpointAborted(1);
    assertThat(rows()).containsExactly(OLD_ROW);
    upsert(1, 2, 20);

    startTask(barrier(2));

    assertThat(rows()).containsExactly("1|10", "2|20");
  }

  @Test
  void aKeysImagesKeepTheirOrderWhenAnAbortedBarrierFlushedOnlyTheBuffer() throws Exception {
    startNewTable();
    upsert(0, 1, 10);
    upsert(1, 2, 20);
    send(new StreamMessage.BufferFlushed(TABLE));
    // Within one step, deletes are applied before upserts.
    delete(2, 1);
    barrier(2);

    complete(2);

    assertThat(rows()).containsExactly("2|20");
  }

  @Test
  void aRestoreBeforeTheNotificationAppliesTheCheckpointAndNothingAfterIt() throws Exception {
    startNewTable();
    upsert(0, 1, 10);
    OperatorSubtaskState first = barrier(1);
    upsert(1, 2, 20);
    barrier(2);

    startTask(first);

    assertThat(rows()).containsExactly("1|10");
  }

  @Test
  void aRestoreAfterTheNotificationNeitherEmptiesNorWritesAgain() throws Exception {
    startNewTable();
    upsert(0, 1, 10);
    OperatorSubtaskState first = barrier(1);
    complete(1);
    negateRows();

    startTask(first);

    assertThat(rows()).containsExactly("1|-10");
  }

  @Test
  void aRestoreAppliesOnlyTheMissingCommitsHoweverOftenItIsRepeated() throws Exception {
    startNewTable();
    upsert(0, 1, 10);
    barrier(1);
    upsert(1, 2, 20);
    OperatorSubtaskState second = barrier(2);
    complete(1);
    negateRows();

    startTask(second);
    assertThat(rows()).containsExactly("1|-10", "2|20");
    negateRows();
    startTask(second);
    assertThat(rows()).containsExactly("1|10", "2|-20");
  }

  @Test
  void aNotificationForTheRestoredCheckpointDoesNotApplyLaterRows() throws Exception {
    startNewTable();
    upsert(0, 1, 10);
    startTask(barrier(1));
    upsert(1, 2, 20);
    barrier(2);

    complete(1);

    assertThat(rows()).containsExactly("1|10");
  }

  @Test
  void aRestoreFromAnOlderSnapshotNeverTakesTheTargetBackInTime() throws Exception {
    startNewTable();
    upsert(0, 1, 10);
    OperatorSubtaskState older = barrier(1);
    upsert(1, 2, 20);
    upsert(2, 1, 11);
    barrier(2);
    delete(3, 2);
    barrier(3);
    complete(3);
    negateRows();

    submitJob();
    startTask(older);
    assertThat(rows()).containsExactly("1|-11");

    // The source replays from the snapshot, and the barriers fall elsewhere.
    upsert(1, 2, 20);
    barrier(4);
    complete(4);
    assertThat(rows()).containsExactly("1|-11");
    upsert(2, 1, 11);
    delete(3, 2);
    upsert(4, 3, 30);
    barrier(5);
    complete(5);
    assertThat(rows()).containsExactly("1|-11", "3|30");
  }

  @Test
  void aRestartWithoutStateIsAllowedUntilTheFirstCommit() throws Exception {
    startNewTable();
    upsert(0, 1, 10);
    barrier(1);

    startNewTable();
    upsert(0, 2, 20);
    barrier(2);
    complete(2);

    assertStopsTheJob(this::startNewTable, "the job started without its state");
    assertThat(rowsAtOnce()).containsExactly("2|20");
  }

  @Test
  void aSnapshotWithNoCommitsRestoresAndLeavesTheTargetAlone() throws Exception {
    startTask(null);

    startTask(barrier(1));
    barrier(2);
    complete(2);

    assertThat(rows()).containsExactly(OLD_ROW);
  }

  @Test
  void anotherReplicasStateIsRefused() throws Exception {
    startNewTable();
    upsert(5, 9, 90);
    OperatorSubtaskState foreign = barrier(1);
    newPipeline();
    startNewTable();
    upsert(0, 1, 10);
    barrier(1);
    complete(1);

    assertStopsTheJob(() -> startTask(foreign), "belongs to another replica");
    assertThat(rowsAtOnce()).containsExactly("1|10");
  }

  @Test
  void stateWithCommitsThatTheMarkerLacksIsRefused() throws Exception {
    startNewTable();
    upsert(0, 1, 10);
    barrier(1);
    complete(1);
    OperatorSubtaskState ahead = barrier(2);
    newPipeline();

    assertStopsTheJob(() -> startTask(ahead), "state_dir has no record of them");
    assertThat(rowsAtOnce()).containsExactly(OLD_ROW);
  }

  @Test
  void aRejectedRowFailsTheTaskAndEveryLaterCheckpointAndIsNotLost() throws Exception {
    replica.database.execute("alter table item add constraint small check (a < 20)");
    startNewTable();
    upsert(0, 1, 10);
    upsert(1, 2, 20);
    OperatorSubtaskState first = barrier(1);

    harness.notifyOfCompletedCheckpoint(1);

    assertStopsTheJob(() -> barrier(2), "small");
    assertThat(harness.getEnvironment().getActualExternalFailureCause())
        .containsInstanceOf(SuppressRestartsException.class);
    assertThat(rowsAtOnce()).doesNotContain("1|10");
    replica.database.execute("alter table item drop constraint small");
    startTask(first);
    assertThat(rows()).containsExactly("1|10", "2|20");
  }

  @Test
  void rowsEncodedForColumnsThatHaveSinceChangedFailTheirCheckpoint() throws Exception {
    startNewTable();
    upsert(0, 1, 10);
    replica.database.execute("alter table item alter a type bigint");

    assertThatThrownBy(() -> barrier(1))
        .isInstanceOfSatisfying(
            EspelhoException.class, failure -> assertThat(failure.isTransient()).isTrue())
        .hasMessageContaining("have changed");
  }

  @Test
  void aStopSavepointIsRecordedAndAppliedBeforeItsNotificationReturns() throws Exception {
    startNewTable();
    barrier(1);
    complete(1);
    replica.database.execute(
        """
        create function slow() returns trigger language plpgsql
          as 'begin perform pg_sleep(0.2); return new; end';
        create trigger slow before insert on item for each row execute function slow()
        """);
    upsert(0, 1, 10);

    savepoint(2, SavepointType.savepoint(SavepointFormatType.CANONICAL));
    assertThat(recordedStopSavepoint()).isNull();
    savepoint(3, SavepointType.suspend(SavepointFormatType.CANONICAL));
    assertThat(recordedStopSavepoint()).isEqualTo("file:/savepoint-3");
    assertThat(rowsAtOnce()).isEmpty();
    harness.notifyOfCompletedCheckpoint(3);

    assertThat(rowsAtOnce()).containsExactly("1|10");
  }

  @Test
  void aBacklogRequestsACheckpointAgainAfterEachCommit() throws Exception {
    startNewTable();
    StreamMessage backlog = new StreamMessage.ReaderProgress(LogPositions.NONE, 0, 32 << 20);
    send(backlog);
    send(backlog);
    assertThat(checkpointRequests).hasValue(1);
    barrier(1);
    harness.notifyOfCompletedCheckpoint(1);

    send(backlog);

    assertThat(checkpointRequests).hasValue(2);
  }

  private void savepoint(long checkpointId, SavepointType type) throws Exception {
    Path path = new Path("file:/savepoint-" + checkpointId);
    CheckpointOptions options =
        new CheckpointOptions(type, AbstractFsCheckpointStorageAccess.encodePathAsReference(path));
    harness.prepareSnapshotPreBarrier(checkpointId);
    harness
        .getOperator()
        .snapshotState(checkpointId, 0, options, new MemCheckpointStreamFactory(1 << 20));
  }

  private String recordedStopSavepoint() {
    return stateDirectory.markers().read().orElseThrow().replica().restorePoints().stopSavepoint();
  }

  private static void assertStopsTheJob(ThrowingCallable action, String message) {
    assertThatThrownBy(action)
        .isInstanceOf(SuppressRestartsException.class)
        .cause()
        .hasMessageContaining(message);
  }
}
