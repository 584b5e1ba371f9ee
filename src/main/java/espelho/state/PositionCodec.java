package espelho.state;

import espelho.model.KafkaOffset;
import espelho.model.Lsn;
import espelho.model.SourcePosition;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.nio.ByteBuffer;

/** Writes or reads one sequence of source positions, storing a topic only when it changes. */
public final class PositionCodec {

  private static final int SNAPSHOT = 0;
  private static final int LSN = 1;
  private static final int OFFSET_IN_NEW_TOPIC = 2;
  private static final int OFFSET = 3;

  /** Makes one write of each position, since a checkpoint's stream takes a lock for each. */
  private final ByteBuffer fields = ByteBuffer.allocate(1 + 2 * Long.BYTES);

  private String topic = "";

  public void write(SourcePosition position, DataOutput out) throws IOException {
    fields.clear();
    if (position instanceof KafkaOffset offset) {
      if (offset.topic().equals(topic)) {
        fields.put((byte) OFFSET);
      } else {
        topic = offset.topic();
        out.writeByte(OFFSET_IN_NEW_TOPIC);
        out.writeUTF(topic);
      }
      fields.putInt(offset.partition()).putLong(offset.offset());
    } else if (position instanceof SourcePosition.Snapshot) {
      fields.put((byte) SNAPSHOT);
    } else {
      Lsn lsn = (Lsn) position;
      fields.put((byte) LSN).putLong(lsn.high()).putLong(lsn.low());
    }
    out.write(fields.array(), 0, fields.position());
  }

  public SourcePosition read(DataInput in) throws IOException {
    int tag = in.readByte();
    if (tag == OFFSET_IN_NEW_TOPIC) {
      topic = in.readUTF();
    }
    return switch (tag) {
      case SNAPSHOT -> SourcePosition.SNAPSHOT;
      case LSN -> new Lsn(in.readLong(), in.readLong());
      case OFFSET, OFFSET_IN_NEW_TOPIC -> new KafkaOffset(topic, in.readInt(), in.readLong());
      default -> throw new IOException("Unknown kind of position: " + tag);
    };
  }
}
