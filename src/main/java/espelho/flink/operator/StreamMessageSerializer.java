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

/** Messages on the network. */
final class StreamMessageSerializer extends ImmutableSerializer<StreamMessage> {

  private static final long serialVersionUID = 1L;

  private enum Tag {
    OPEN,
    BLOCK,
    TRUNCATED,
    CHUNK,
    NEW_COLUMN,
    BACKFILLING,
    EMPTY,
    LOAD,
    FOLDED,
    FLUSHED,
    LEFT_OUT,
    REACHED,
    HEALTH
  }

  private static final Tag[] TAGS = Tag.values();

  @Override
  public void serialize(StreamMessage message, DataOutputView out) throws IOException {
    if (message instanceof StreamMessage.Block block) {
      ChangeBlockCodec.write(block, tagged(Tag.BLOCK, out));
    } else if (message instanceof StreamMessage.Folded folded) {
      ModelCodec.writeBatch(folded.batch(), tagged(Tag.FOLDED, out));
    } else if (message instanceof StreamMessage.Reached reached) {
      ModelCodec.writePositions(reached.positions(), tagged(Tag.REACHED, out));
      out.writeLong(reached.oldestSourceMillis());
      out.writeLong(reached.bytes());
    } else if (message instanceof StreamMessage.Open open) {
      ModelCodec.writeTable(open.table(), tagged(Tag.OPEN, out));
    } else if (message instanceof StreamMessage.Truncated truncated) {
      ModelCodec.writeTable(truncated.table(), tagged(Tag.TRUNCATED, out));
      new PositionCodec().write(truncated.position(), out);
    } else if (message instanceof StreamMessage.Chunk chunk) {
      writeChunk(chunk.chunk(), tagged(Tag.CHUNK, out));
    } else if (message instanceof StreamMessage.NewColumn wanted) {
      ModelCodec.writeTable(wanted.column().table(), tagged(Tag.NEW_COLUMN, out));
      out.writeUTF(wanted.column().field());
      out.writeUTF(wanted.column().type());
    } else if (message instanceof StreamMessage.Backfilling backfilling) {
      ModelCodec.writeTable(backfilling.table(), tagged(Tag.BACKFILLING, out));
      out.writeBoolean(backfilling.underWay());
    } else if (message instanceof StreamMessage.Empty empty) {
      ModelCodec.writeTable(empty.table(), tagged(Tag.EMPTY, out));
    } else if (message instanceof StreamMessage.Load load) {
      ModelCodec.writeTable(load.table(), tagged(Tag.LOAD, out));
      ModelCodec.writeLoadState(load.state(), out);
    } else if (message instanceof StreamMessage.Flushed flushed) {
      ModelCodec.writeTable(flushed.table(), tagged(Tag.FLUSHED, out));
    } else if (message instanceof StreamMessage.LeftOut leftOut) {
      ModelCodec.writeTable(leftOut.table(), tagged(Tag.LEFT_OUT, out));
      ModelCodec.writeTally(leftOut.tally(), out);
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
      case OPEN -> new StreamMessage.Open(ModelCodec.readTable(in));
      case BLOCK -> ChangeBlockCodec.read(in);
      case TRUNCATED ->
          new StreamMessage.Truncated(ModelCodec.readTable(in), new PositionCodec().read(in));
      case CHUNK -> new StreamMessage.Chunk(readChunk(in));
      case NEW_COLUMN ->
          new StreamMessage.NewColumn(
              new SourceEvent.NewColumn(ModelCodec.readTable(in), in.readUTF(), in.readUTF()));
      case BACKFILLING -> new StreamMessage.Backfilling(ModelCodec.readTable(in), in.readBoolean());
      case EMPTY -> new StreamMessage.Empty(ModelCodec.readTable(in));
      case LOAD -> new StreamMessage.Load(ModelCodec.readTable(in), ModelCodec.readLoadState(in));
      case FOLDED -> new StreamMessage.Folded(ModelCodec.readBatch(in));
      case FLUSHED -> new StreamMessage.Flushed(ModelCodec.readTable(in));
      case LEFT_OUT ->
          new StreamMessage.LeftOut(ModelCodec.readTable(in), ModelCodec.readTally(in));
      case REACHED ->
          new StreamMessage.Reached(ModelCodec.readPositions(in), in.readLong(), in.readLong());
      case HEALTH ->
          new StreamMessage.Health(
              in.readInt(), new SourceEvent.Health(in.readBoolean(), in.readLong()));
    };
  }

  // Both ends of the network run the same jar.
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

  /** Flink asks for one, though messages never reach a checkpoint. */
  public static final class Snapshot extends SimpleTypeSerializerSnapshot<StreamMessage> {
    public Snapshot() {
      super(StreamMessageSerializer::new);
    }
  }
}
