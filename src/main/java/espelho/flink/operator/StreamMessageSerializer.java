package espelho.flink.operator;

import espelho.model.Lsn;
import espelho.model.SourceEvent;
import espelho.state.ImmutableSerializer;
import espelho.state.ModelCodec;
import espelho.state.PositionCodec;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import org.apache.flink.api.common.typeutils.SimpleTypeSerializerSnapshot;
import org.apache.flink.api.common.typeutils.TypeSerializerSnapshot;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;
import org.apache.flink.types.StringValue;

/** Network format of {@link StreamMessage}: a tag byte, then the fields. */
final class StreamMessageSerializer extends ImmutableSerializer<StreamMessage> {

  private static final long serialVersionUID = 1L;

  private enum Tag {
    TABLE_ANNOUNCED,
    CHANGE_BLOCK,
    TRUNCATED,
    CHUNK_LOADED,
    NEW_COLUMN,
    BACKFILLING,
    EMPTY_TABLE,
    LOAD_STATE_CHANGED,
    READY_BATCH,
    BUFFER_FLUSHED,
    SKIPPED,
    READER_PROGRESS,
    HEALTH
  }

  private static final Tag[] TAGS = Tag.values();

  @Override
  public void serialize(StreamMessage message, DataOutputView out) throws IOException {
    if (message instanceof StreamMessage.ChangeBlock block) {
      ChangeBlockCodec.write(block, tagged(Tag.CHANGE_BLOCK, out));
    } else if (message instanceof StreamMessage.ReadyBatch ready) {
      ModelCodec.writeBatch(ready.batch(), tagged(Tag.READY_BATCH, out));
    } else if (message instanceof StreamMessage.ReaderProgress progress) {
      ModelCodec.writePositions(progress.positions(), tagged(Tag.READER_PROGRESS, out));
      out.writeLong(progress.oldestSourceMillis());
      out.writeLong(progress.bytes());
    } else if (message instanceof StreamMessage.TableAnnounced announced) {
      ModelCodec.writeTable(announced.table(), tagged(Tag.TABLE_ANNOUNCED, out));
    } else if (message instanceof StreamMessage.Truncated truncated) {
      ModelCodec.writeTable(truncated.table(), tagged(Tag.TRUNCATED, out));
      new PositionCodec().write(truncated.position(), out);
    } else if (message instanceof StreamMessage.ChunkLoaded chunk) {
      writeChunk(chunk.chunk(), tagged(Tag.CHUNK_LOADED, out));
    } else if (message instanceof StreamMessage.NewColumn newColumn) {
      ModelCodec.writeTable(newColumn.column().table(), tagged(Tag.NEW_COLUMN, out));
      out.writeUTF(newColumn.column().field());
      out.writeUTF(newColumn.column().type());
    } else if (message instanceof StreamMessage.Backfilling backfilling) {
      ModelCodec.writeTable(backfilling.table(), tagged(Tag.BACKFILLING, out));
      out.writeBoolean(backfilling.underWay());
    } else if (message instanceof StreamMessage.EmptyTable empty) {
      ModelCodec.writeTable(empty.table(), tagged(Tag.EMPTY_TABLE, out));
    } else if (message instanceof StreamMessage.LoadStateChanged load) {
      ModelCodec.writeTable(load.table(), tagged(Tag.LOAD_STATE_CHANGED, out));
      ModelCodec.writeLoadState(load.state(), out);
    } else if (message instanceof StreamMessage.BufferFlushed flushed) {
      ModelCodec.writeTable(flushed.table(), tagged(Tag.BUFFER_FLUSHED, out));
    } else if (message instanceof StreamMessage.Skipped skipped) {
      ModelCodec.writeTable(skipped.table(), tagged(Tag.SKIPPED, out));
      ModelCodec.writeSkippedCounts(skipped.counts(), out);
    } else {
      StreamMessage.Health health = (StreamMessage.Health) message;
      tagged(Tag.HEALTH, out).writeInt(health.reader());
      out.writeBoolean(health.health().stalled());
      out.writeLong(health.health().retentionHeadroomMillis());
    }
  }

  @Override
  public StreamMessage deserialize(DataInputView in) throws IOException {
    return switch (TAGS[in.readByte()]) {
      case TABLE_ANNOUNCED -> new StreamMessage.TableAnnounced(ModelCodec.readTable(in));
      case CHANGE_BLOCK -> ChangeBlockCodec.read(in);
      case TRUNCATED ->
          new StreamMessage.Truncated(ModelCodec.readTable(in), new PositionCodec().read(in));
      case CHUNK_LOADED -> new StreamMessage.ChunkLoaded(readChunk(in));
      case NEW_COLUMN ->
          new StreamMessage.NewColumn(
              new SourceEvent.NewColumn(ModelCodec.readTable(in), in.readUTF(), in.readUTF()));
      case BACKFILLING -> new StreamMessage.Backfilling(ModelCodec.readTable(in), in.readBoolean());
      case EMPTY_TABLE -> new StreamMessage.EmptyTable(ModelCodec.readTable(in));
      case LOAD_STATE_CHANGED ->
          new StreamMessage.LoadStateChanged(
              ModelCodec.readTable(in), ModelCodec.readLoadState(in));
      case READY_BATCH -> new StreamMessage.ReadyBatch(ModelCodec.readBatch(in));
      case BUFFER_FLUSHED -> new StreamMessage.BufferFlushed(ModelCodec.readTable(in));
      case SKIPPED ->
          new StreamMessage.Skipped(ModelCodec.readTable(in), ModelCodec.readSkippedCounts(in));
      case READER_PROGRESS ->
          new StreamMessage.ReaderProgress(
              ModelCodec.readPositions(in), in.readLong(), in.readLong());
      case HEALTH ->
          new StreamMessage.Health(
              in.readInt(), new SourceEvent.Health(in.readBoolean(), in.readLong()));
    };
  }

  // Ordinals are safe because both ends of the network run the same jar.
  @SuppressWarnings("EnumOrdinal")
  private static DataOutput tagged(Tag tag, DataOutput out) throws IOException {
    out.writeByte(tag.ordinal());
    return out;
  }

  private static void writeChunk(SourceEvent.ChunkLoaded chunk, DataOutput out) throws IOException {
    ModelCodec.writeTable(chunk.table(), out);
    StringValue.writeString(chunk.from(), out);
    StringValue.writeString(chunk.to(), out);
    ModelCodec.writeBytes(chunk.consistentAt().bytes(), out);
    out.writeLong(chunk.estimatedTableRows());
  }

  private static SourceEvent.ChunkLoaded readChunk(DataInput in) throws IOException {
    return new SourceEvent.ChunkLoaded(
        ModelCodec.readTable(in),
        StringValue.readString(in),
        StringValue.readString(in),
        Lsn.of(ModelCodec.readBytes(in)),
        in.readLong());
  }

  @Override
  public TypeSerializerSnapshot<StreamMessage> snapshotConfiguration() {
    return new Snapshot();
  }

  /** Required by Flink, although messages are never stored in a checkpoint. */
  public static final class Snapshot extends SimpleTypeSerializerSnapshot<StreamMessage> {
    public Snapshot() {
      super(StreamMessageSerializer::new);
    }
  }
}
