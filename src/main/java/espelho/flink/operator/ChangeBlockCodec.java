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

/** A block of changes on the network. Each shape is written once, and is one object when read. */
final class ChangeBlockCodec {

  private static final Op[] OPS = Op.values();

  private static final int REMEMBERED_SHAPES = 1024;
  private static final Map<RowShape, RowShape> SHAPES = new ConcurrentHashMap<>();

  private ChangeBlockCodec() {}

  // Both ends of the network run the same jar, and encoders intern their shapes.
  @SuppressWarnings("EnumOrdinal")
  static void write(StreamMessage.Block block, DataOutput out) throws IOException {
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

  static StreamMessage.Block read(DataInput in) throws IOException {
    TableName table = ModelCodec.readTable(in);
    List<RowShape> shapes = new ArrayList<>();
    PositionCodec positions = new PositionCodec();
    return new StreamMessage.Block(
        table,
        ModelCodec.readAll(
            in,
            from -> {
              int shape = from.readInt();
              if (shape == shapes.size()) {
                shapes.add(shared(ModelCodec.readShape(from)));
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

  /** The folder mixes the rows of many blocks, and compares their shapes by identity first. */
  private static RowShape shared(RowShape shape) {
    if (SHAPES.size() > REMEMBERED_SHAPES) {
      SHAPES.clear();
    }
    return SHAPES.computeIfAbsent(shape, first -> first);
  }
}
