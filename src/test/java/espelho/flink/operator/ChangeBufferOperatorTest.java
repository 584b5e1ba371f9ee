package espelho.flink.operator;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.buffer.ChangeBufferFactory;
import espelho.model.Change;
import espelho.model.IntRows;
import espelho.model.KafkaOffset;
import espelho.model.Op;
import espelho.model.TableName;
import java.util.List;
import java.util.Map;
import org.apache.flink.streaming.util.OneInputStreamOperatorTestHarness;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class ChangeBufferOperatorTest {

  private static final TableName ITEM = IntRows.TABLE;
  private static final TableName OTHER = new TableName("dbo", "other");

  private OneInputStreamOperatorTestHarness<StreamMessage, StreamMessage> harness;
  private long offset;

  @BeforeEach
  void open() throws Exception {
    harness =
        new OneInputStreamOperatorTestHarness<>(
            new ChangeBufferOperator(
                new ChangeBufferFactory(100, 0, Map.of()), EncodingFailureHandler.FIXED_COLUMNS));
    harness.setup(new StreamMessageSerializer());
    harness.open();
  }

  @AfterEach
  void close() throws Exception {
    harness.close();
  }

  @Test
  void eachKeysLastImageIsEmittedBeforeTheBarrierAndNoneIsStored() throws Exception {
    update(ITEM, 1, 10);
    update(ITEM, 1, 11);
    assertThat(drain()).isEmpty();

    harness.prepareSnapshotPreBarrier(1);

    assertThat(drain()).containsExactly("item UPSERT [{a=11, id=1}]", "item flushed");
    assertThat(harness.snapshot(1, 0).hasState()).isFalse();
  }

  @Test
  void aBarrierFlushesEveryTableOnce() throws Exception {
    update(ITEM, 1, 10);
    update(OTHER, 1, 20);

    harness.prepareSnapshotPreBarrier(1);
    harness.prepareSnapshotPreBarrier(2);

    assertThat(drain())
        .hasSize(4)
        .containsSubsequence("item UPSERT [{a=10, id=1}]", "item flushed")
        .containsSubsequence("other UPSERT [{a=20, id=1}]", "other flushed");
  }

  @Test
  void anAbortedCheckpointLosesNothingAndAFlushMessageSeparatesAKeysTwoImages() throws Exception {
    update(ITEM, 1, 10);
    harness.prepareSnapshotPreBarrier(1);
    update(ITEM, 1, 11);
    harness.getOperator().notifyCheckpointAborted(1);

    harness.prepareSnapshotPreBarrier(2);

    assertThat(drain())
        .containsExactly(
            "item UPSERT [{a=10, id=1}]",
            "item flushed",
            "item UPSERT [{a=11, id=1}]",
            "item flushed");
  }

  @Test
  void aSourceTruncateDropsOnlyItsOwnTablesEarlierChanges() throws Exception {
    update(ITEM, 1, 10);
    update(OTHER, 1, 20);
    harness.processElement(new StreamMessage.Truncated(ITEM, nextPosition()), 0);
    update(ITEM, 2, 30);

    harness.prepareSnapshotPreBarrier(1);

    assertThat(drain())
        .hasSize(5)
        .containsSubsequence("item CLEAR [{}]", "item UPSERT [{a=30, id=2}]", "item flushed")
        .contains("other UPSERT [{a=20, id=1}]");
  }

  @Test
  void otherMessagesPassThroughAtOnce() throws Exception {
    StreamMessage empty = new StreamMessage.EmptyTable(ITEM);

    harness.processElement(empty, 0);

    assertThat(harness.extractOutputValues()).containsExactly(empty);
  }

  private KafkaOffset nextPosition() {
    return new KafkaOffset("erp", 0, offset++);
  }

  private void update(TableName table, int id, int a) throws Exception {
    Change change = IntRows.change(table, Op.UPDATE, id, Map.of("a", a), nextPosition());
    harness.processElement(new StreamMessage.ChangeBlock(table, List.of(change)), 0);
  }

  private List<String> drain() {
    List<String> output =
        harness.extractOutputValues().stream().map(ChangeBufferOperatorTest::describe).toList();
    harness.getOutput().clear();
    return output;
  }

  private static String describe(StreamMessage message) {
    return message instanceof StreamMessage.ReadyBatch ready
        ? ready.table().name() + " " + ready.batch().kind() + " " + IntRows.rows(ready.batch())
        : ((StreamMessage.BufferFlushed) message).table().name() + " flushed";
  }
}
