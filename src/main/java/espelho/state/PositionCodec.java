package espelho.state;

import espelho.model.KafkaOffset;
import espelho.model.Lsn;
import espelho.model.SourcePosition;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;

/** Writes or reads one sequence of source positions, storing a topic only when it changes. */
public final class PositionCodec {

  private static final int SNAPSHOT = 0;
  private static final int LSN = 1;
  private static final int OFFSET_IN_NEW_TOPIC = 2;
  private static final int OFFSET = 3;

  private String topic = "";

  public void write(SourcePosition position, DataOutput out) throws IOException {
    if (position instanceof KafkaOffset offset) {
      if (offset.topic().equals(topic)) {
        out.writeByte(OFFSET);
      } else {
        topic = offset.topic();
        out.writeByte(OFFSET_IN_NEW_TOPIC);
        out.writeUTF(topic);
      }
      out.writeInt(offset.partition());
      out.writeLong(offset.offset());
    } else if (position instanceof SourcePosition.Snapshot) {
      out.writeByte(SNAPSHOT);
    } else {
      Lsn lsn = (Lsn) position;
      out.writeByte(LSN);
      out.writeLong(lsn.high());
      out.writeLong(lsn.low());
    }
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
