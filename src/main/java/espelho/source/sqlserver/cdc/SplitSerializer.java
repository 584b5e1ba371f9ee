package espelho.source.sqlserver.cdc;

import espelho.source.sqlserver.reader.StreamPosition;
import java.io.IOException;
import org.apache.flink.cdc.connectors.base.source.meta.offset.Offset;
import org.apache.flink.cdc.connectors.base.source.meta.offset.OffsetFactory;
import org.apache.flink.cdc.connectors.base.source.meta.split.SourceSplitSerializer;
import org.apache.flink.cdc.connectors.sqlserver.source.offset.LsnFactory;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.jspecify.annotations.Nullable;

/**
 * Stores {@link StreamOffset}s. Upstream keeps only the LSNs of an offset, and builds a JSON mapper
 * for each one in each checkpoint.
 */
final class SplitSerializer extends SourceSplitSerializer {
  private static final long serialVersionUID = 1L;

  @Override
  public OffsetFactory getOffsetFactory() {
    return new LsnFactory();
  }

  /** The only other offset is the stream's end, which it does not have. */
  @Override
  public void writeOffsetPosition(@Nullable Offset offset, DataOutputSerializer out)
      throws IOException {
    out.writeBoolean(offset instanceof StreamOffset);
    if (offset instanceof StreamOffset) {
      StreamOffset.positionOf(offset).write(out);
    }
  }

  @Override
  public @Nullable Offset readOffsetPosition(DataInputDeserializer in) throws IOException {
    return in.readBoolean() ? new StreamOffset(StreamPosition.read(in)) : null;
  }
}
