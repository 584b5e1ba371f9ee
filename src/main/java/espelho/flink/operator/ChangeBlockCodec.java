package espelho.flink.operator;

import espelho.model.Change;
import espelho.model.Op;
import espelho.model.RowKey;
import espelho.model.RowShape;
import espelho.model.TableName;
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

/** Network format of a block of changes. Each distinct row shape is written once per block. */
final class ChangeBlockCodec {

  private static final Op[] OPS = Op.values();

  private static final int MAX_INTERNED_SHAPES = 1024;
  private static final Map<RowShape, RowShape> INTERNED_SHAPES = new ConcurrentHashMap<>();

  private ChangeBlockCodec() {}

  // Ordinals are safe because both ends of the network run the same jar. Encoders intern their
  // shapes, so an identity map finds them.
  @SuppressWarnings("EnumOrdinal")
  static void write(StreamMessage.ChangeBlock block, DataOutput out) throws IOException {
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
    }
  }

  static StreamMessage.ChangeBlock read(DataInput in) throws IOException {
    TableName table = ModelCodec.readTable(in);
    List<RowShape> shapes = new ArrayList<>();
    PositionCodec positions = new PositionCodec();
    return new StreamMessage.ChangeBlock(
        table,
        ModelCodec.readAll(
            in,
            from -> {
              int shape = from.readInt();
              if (shape == shapes.size()) {
                shapes.add(intern(ModelCodec.readShape(from)));
              }
              return new Change(
                  table,
                  OPS[from.readByte()],
                  new RowKey(ModelCodec.readBytes(from)),
                  shapes.get(shape),
                  ModelCodec.readBytes(from),
                  positions.read(from),
                  from.readLong(),
                  from.readInt(),
                  from.readInt());
            }));
  }

  /**
   * Interns a shape: the change buffer mixes rows of many blocks, and compares shapes by identity
   * first.
   */
  private static RowShape intern(RowShape shape) {
    if (INTERNED_SHAPES.size() > MAX_INTERNED_SHAPES) {
      INTERNED_SHAPES.clear();
    }
    return INTERNED_SHAPES.computeIfAbsent(shape, first -> first);
  }
}
