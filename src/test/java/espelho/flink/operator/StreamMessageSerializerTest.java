package espelho.flink.operator;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.commit.store.LoadState;
import espelho.commit.store.TablePhase;
import espelho.model.Batch;
import espelho.model.Change;
import espelho.model.ColumnType;
import espelho.model.KafkaOffset;
import espelho.model.LogPositions;
import espelho.model.Lsn;
import espelho.model.Op;
import espelho.model.RowKey;
import espelho.model.RowShape;
import espelho.model.SkippedCounts;
import espelho.model.SourceEvent;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import espelho.model.WireType;
import java.io.IOException;
import java.util.List;
import org.apache.flink.api.common.ExecutionConfig;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.junit.jupiter.api.Test;

class StreamMessageSerializerTest {

  private static final TableName TABLE = new TableName("dbo", "Album");
  private static final KafkaOffset OFFSET = new KafkaOffset("albums", 2, 7);
  private static final LogPositions POSITIONS = LogPositions.of(List.of(OFFSET, new Lsn(1, 2)));
  private static final RowShape SHAPE =
      new RowShape(List.of(new RowShape.Field(1, "id", WireType.INT4)));
  private static final Change CHANGE =
      new Change(
          TABLE, Op.UPDATE, new RowKey(new byte[] {9}), SHAPE, new byte[] {3}, OFFSET, 4, 5, 6);

  private static final List<StreamMessage> MESSAGES =
      List.of(
          new StreamMessage.LoadPaused(),
          new StreamMessage.TableAnnounced(TABLE),
          new StreamMessage.ChangeBlock(TABLE, List.of(CHANGE, CHANGE)),
          new StreamMessage.Truncated(TABLE, OFFSET),
          new StreamMessage.LoadStatus(
              new SourceEvent.LoadStatus(TABLE, false, new Lsn(3, 4), true, 5, "1 -")),
          new StreamMessage.NewColumn(new SourceEvent.NewColumn(TABLE, "Year", "integer")),
          new StreamMessage.WiderColumn(
              new SourceEvent.WiderColumn(
                  TABLE,
                  new TargetColumn(
                      2,
                      "year",
                      new ColumnType("int2", "smallint", -1, false, null),
                      true,
                      false,
                      false),
                  "integer",
                  true)),
          new StreamMessage.EmptyTable(TABLE),
          new StreamMessage.LoadStateChanged(
              TABLE, new LoadState(TablePhase.LOADING, POSITIONS, 8, true, "AQID")),
          new StreamMessage.ReadyBatch(Batch.clear(TABLE, OFFSET).withPresumedNew(true)),
          new StreamMessage.BufferFlushed(TABLE),
          new StreamMessage.Skipped(TABLE, new SkippedCounts(1, 2, 3)),
          new StreamMessage.ReaderProgress(POSITIONS, 10, 11),
          new StreamMessage.Health(1, new SourceEvent.Health(true, 12)));

  @Test
  void everyKindOfMessageCrossesTheNetworkUnchanged() throws IOException {
    assertThat(MESSAGES)
        .hasSize(StreamMessage.class.getDeclaredClasses().length - 1); // Less ForTable.
    TypeSerializer<StreamMessage> serializer =
        new StreamMessageTypeInfo().createSerializer(new ExecutionConfig().getSerializerConfig());
    DataOutputSerializer out = new DataOutputSerializer(64);
    for (StreamMessage message : MESSAGES) {
      serializer.serialize(message, out);
    }

    DataInputDeserializer in = new DataInputDeserializer(out.getCopyOfBuffer());
    for (StreamMessage message : MESSAGES) {
      assertThat(serializer.deserialize(in))
          .hasSameClassAs(message)
          .usingRecursiveComparison()
          .isEqualTo(message);
    }
    assertThat(in.available()).isZero();
  }

  @Test
  @SuppressWarnings("deprecation") // Parts of Flink 1.20 still call this overload.
  void neitherWayOfAskingForASerializerGivesKryo() {
    ExecutionConfig config = new ExecutionConfig();
    StreamMessageTypeInfo type = new StreamMessageTypeInfo();
    assertThat(
            List.of(
                type.createSerializer(config), type.createSerializer(config.getSerializerConfig())))
        .hasOnlyElementsOfType(StreamMessageSerializer.class);
  }
}
