package espelho.encode;

import espelho.model.RowShape;
import espelho.model.TupleLayout;
import espelho.model.WireType;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A row encoded for a Kafka target. It travels through the job, and is checkpointed, as a tuple of
 * three fields.
 *
 * @param partitionHash the hash that picks the partition; equal for all keys that some target might
 *     treat as equal
 * @param value null for a delete
 */
public record OutgoingFlatMessage(int partitionHash, byte[] key, byte @Nullable [] value) {
  public static final RowShape SHAPE =
      new RowShape(
          List.of(
              new RowShape.Field(1, "spread", WireType.INT4),
              new RowShape.Field(2, "key", WireType.JSON),
              new RowShape.Field(3, "value", WireType.JSON)));

  /** Reads the three fields at the buffer's position. */
  public static OutgoingFlatMessage read(ByteBuffer fields) {
    fields.getInt();
    int partitionHash = fields.getInt();
    byte[] key = next(fields, fields.getInt());
    int length = fields.getInt();
    return new OutgoingFlatMessage(partitionHash, key, length < 0 ? null : next(fields, length));
  }

  public int bytes() {
    return key.length + (value == null ? 0 : value.length);
  }

  byte[] tuple() {
    ByteBuffer tuple = ByteBuffer.allocate(TupleLayout.HEADER_BYTES + 4 * Integer.BYTES + bytes());
    tuple
        .putShort((short) SHAPE.size())
        .putInt(Integer.BYTES)
        .putInt(partitionHash)
        .putInt(key.length)
        .put(key);
    return (value == null ? tuple.putInt(-1) : tuple.putInt(value.length).put(value)).array();
  }

  private static byte[] next(ByteBuffer fields, int length) {
    byte[] bytes = new byte[length];
    fields.get(bytes);
    return bytes;
  }
}
