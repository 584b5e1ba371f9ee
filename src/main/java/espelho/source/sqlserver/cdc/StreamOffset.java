package espelho.source.sqlserver.cdc;

import espelho.source.sqlserver.reader.StreamPosition;
import io.debezium.connector.sqlserver.Lsn;
import org.apache.flink.cdc.connectors.base.source.meta.offset.Offset;
import org.apache.flink.cdc.connectors.sqlserver.source.offset.LsnOffset;

/**
 * An offset that lies between transactions and remembers its commit.
 *
 * <p>Upstream saves the offset of the last row, and a restore skips the rest of that row's
 * transaction (FLINK-36086). Nor does it notice a restored database that reuses LSNs.
 */
final class StreamOffset extends LsnOffset {
  private static final long serialVersionUID = 1L;

  private final StreamPosition position;

  StreamOffset(StreamPosition position) {
    super(null, Lsn.valueOf(position.lsn().bytes()), null);
    this.position = position;
  }

  static StreamPosition positionOf(Offset offset) {
    return ((StreamOffset) offset).position;
  }
}
