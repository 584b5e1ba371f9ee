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
 * Flink CDC's split serializer, changed to store {@link StreamOffset}s. Upstream keeps only an
 * offset's LSNs, and builds a JSON mapper for each offset in each checkpoint.
 */
final class SplitSerializer extends SourceSplitSerializer {
  private static final long serialVersionUID = 1L;

  @Override
  public OffsetFactory getOffsetFactory() {
    return new LsnFactory();
  }

  /** The only other offset is upstream's "never stop" end offset, which is written as absent. */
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
