package espelho.sink.kafka;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import espelho.flink.operator.StreamMessage;
import espelho.flink.operator.StreamMessageTypeInfo;
import espelho.model.Batch;
import espelho.model.Change;
import espelho.model.IntRows;
import espelho.model.Lsn;
import espelho.model.Op;
import espelho.model.SourcePosition;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.flink.streaming.api.operators.StreamFlatMap;
import org.apache.flink.streaming.util.OneInputStreamOperatorTestHarness;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class MessageBatchFunctionTest {

  private OneInputStreamOperatorTestHarness<StreamMessage, StreamMessage> harness;

  @BeforeEach
  void open() throws Exception {
    harness =
        new OneInputStreamOperatorTestHarness<>(new StreamFlatMap<>(new MessageBatchFunction()));
    harness.setup(new StreamMessageTypeInfo().createSerializer(harness.getExecutionConfig()));
    harness.open();
  }

  @AfterEach
  void close() throws Exception {
    harness.close();
  }

  @Test
  void everyChangeOfAKeyIsKeptInSourceOrderAndNothingWaitsForABarrier() throws Exception {
    Change first = change(Op.UPDATE, new Lsn(0, 1));
    Change second = change(Op.DELETE, new Lsn(0, 2));

    Batch batch = send(first, second).get(0);

    assertThat(batch.positions()).containsExactly(first.position(), second.position());
    assertThat(batch.tuples())
        .isEqualTo(
            ByteBuffer.allocate(batch.tuples().length)
                .put(MessageEnvelope.tupleOf(first))
                .put(MessageEnvelope.tupleOf(second))
                .array());
    harness.prepareSnapshotPreBarrier(1);
    assertThat(harness.snapshot(1, 0).hasState()).isFalse();
    assertThat(harness.getOutput()).hasSize(1);
  }

  @Test
  void loadRowsGetABatchOfTheirOwnAheadOfTheChanges() throws Exception {
    Change loaded = change(Op.READ, SourcePosition.SNAPSHOT);

    assertThat(send(loaded, loaded, change(Op.UPDATE, new Lsn(0, 1))))
        .extracting(Batch::kind, Batch::rows)
        .containsExactly(tuple(Batch.Kind.LOAD, 2), tuple(Batch.Kind.APPEND, 1));
  }

  @Test
  void otherMessagesPassThrough() throws Exception {
    StreamMessage empty = new StreamMessage.EmptyTable(IntRows.TABLE);

    harness.processElement(empty, 0);

    assertThat(harness.extractOutputValues()).containsExactly(empty);
  }

  private static Change change(Op op, SourcePosition position) {
    return IntRows.change(op, 1, Map.of(), position);
  }

  private List<Batch> send(Change... changes) throws Exception {
    harness.processElement(
        new StreamMessage.ChangeBlock(IntRows.TABLE, Stream.of(changes).toList()), 0);
    return harness.extractOutputValues().stream()
        .map(message -> ((StreamMessage.ReadyBatch) message).batch())
        .toList();
  }
}
