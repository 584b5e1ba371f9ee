package espelho.flink.operator;

import espelho.model.Change;
import espelho.model.Op;
import espelho.model.RowKey;
import espelho.model.RowShape;
import espelho.model.TableName;
import espelho.state.ImmutableSerializer;
import espelho.state.ModelCodec;
import espelho.state.PositionCodec;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.api.common.typeutils.SimpleTypeSerializerSnapshot;
import org.apache.flink.api.common.typeutils.TypeSerializerSnapshot;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;
import org.apache.flink.util.InstantiationUtil;

/**
 * Network format of {@link StreamMessage}: a tag byte, then the fields. Messages sent for each
 * block or checkpoint have a compact format. The rare control messages use Java serialization,
 * which is safe because both ends of the network run the same jar.
 */
final class StreamMessageSerializer extends ImmutableSerializer<StreamMessage> {

  private static final long serialVersionUID = 1L;

  private static final int CHANGE_BLOCK = 0;
  private static final int READY_BATCH = 1;
  private static final int READER_PROGRESS = 2;
  private static final int BUFFER_FLUSHED = 3;
  private static final int CONTROL = 4;

  private static final Op[] OPS = Op.values();
  private static final int MAX_INTERNED_SHAPES = 1024;
  private static final Map<RowShape, RowShape> INTERNED_SHAPES = new ConcurrentHashMap<>();

  @Override
  public void serialize(StreamMessage message, DataOutputView out) throws IOException {
    if (message instanceof StreamMessage.ChangeBlock block) {
      out.writeByte(CHANGE_BLOCK);
      writeBlock(block, out);
    } else if (message instanceof StreamMessage.ReadyBatch ready) {
      out.writeByte(READY_BATCH);
      ModelCodec.writeBatch(ready.batch(), out);
      out.writeBoolean(ready.batch().presumedNew());
    } else if (message instanceof StreamMessage.ReaderProgress progress) {
      out.writeByte(READER_PROGRESS);
      ModelCodec.writePositions(progress.positions(), out);
      out.writeLong(progress.oldestSourceMillis());
      out.writeLong(progress.bytes());
    } else if (message instanceof StreamMessage.BufferFlushed flushed) {
      out.writeByte(BUFFER_FLUSHED);
      ModelCodec.writeTable(flushed.table(), out);
    } else {
      out.writeByte(CONTROL);
      ModelCodec.writeBytes(InstantiationUtil.serializeObject(message), out);
    }
  }

  @Override
  public StreamMessage deserialize(DataInputView in) throws IOException {
    return switch (in.readByte()) {
      case CHANGE_BLOCK -> readBlock(in);
      case READY_BATCH ->
          new StreamMessage.ReadyBatch(ModelCodec.readBatch(in).withPresumedNew(in.readBoolean()));
      case READER_PROGRESS ->
          new StreamMessage.ReaderProgress(
              ModelCodec.readPositions(in), in.readLong(), in.readLong());
      case BUFFER_FLUSHED -> new StreamMessage.BufferFlushed(ModelCodec.readTable(in));
      default -> readControl(ModelCodec.readBytes(in));
    };
  }

  private static StreamMessage readControl(byte[] bytes) throws IOException {
    try {
      return InstantiationUtil.deserializeObject(bytes, StreamMessage.class.getClassLoader());
    } catch (ClassNotFoundException e) {
      throw new IOException(e);
    }
  }

  /** Writes each distinct shape once. Encoders intern them, so an identity map finds them. */
  @SuppressWarnings("EnumOrdinal")
  private static void writeBlock(StreamMessage.ChangeBlock block, DataOutput out)
      throws IOException {
    ModelCodec.writeTable(block.table(), out);
    IdentityHashMap<RowShape, Integer> shapes = new IdentityHashMap<>(4);
    PositionCodec positions = new PositionCodec();
    out.writeInt(block.changes().size());
    for (Change change : block.changes()) {
      Integer known = shapes.get(change.shape());
      out.writeInt(known != null ? known : shapes.size());
      if (known == null) {
        shapes.put(change.shape(), shapes.size());
        ModelCodec.writeShape(change.shape(), out);
      }
      out.writeByte(change.op().ordinal());
      ModelCodec.writeBytes(change.key().bytes(), out);
      ModelCodec.writeBytes(change.tuple(), out);
      positions.write(change.position(), out);
      out.writeLong(change.sourceMillis());
      out.writeInt(change.droppedFields());
      out.writeInt(change.removedNuls());
      RowKey fullKey = change.fullKey();
      out.writeBoolean(fullKey != null);
      if (fullKey != null) {
        ModelCodec.writeBytes(fullKey.bytes(), out);
      }
    }
  }

  private static StreamMessage.ChangeBlock readBlock(DataInput in) throws IOException {
    TableName table = ModelCodec.readTable(in);
    List<RowShape> shapes = new ArrayList<>();
    PositionCodec positions = new PositionCodec();
    int size = in.readInt();
    List<Change> changes = new ArrayList<>(size);
    while (changes.size() < size) {
      int shape = in.readInt();
      if (shape == shapes.size()) {
        shapes.add(intern(ModelCodec.readShape(in)));
      }
      changes.add(
          new Change(
              table,
              OPS[in.readByte()],
              new RowKey(ModelCodec.readBytes(in)),
              shapes.get(shape),
              ModelCodec.readBytes(in),
              positions.read(in),
              in.readLong(),
              in.readInt(),
              in.readInt(),
              in.readBoolean() ? new RowKey(ModelCodec.readBytes(in)) : null));
    }
    return new StreamMessage.ChangeBlock(table, changes);
  }

  /** The change buffer mixes rows of many blocks, and compares shapes by identity first. */
  private static RowShape intern(RowShape shape) {
    if (INTERNED_SHAPES.size() > MAX_INTERNED_SHAPES) {
      INTERNED_SHAPES.clear();
    }
    return INTERNED_SHAPES.computeIfAbsent(shape, first -> first);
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
