package espelho.source.sqlserver.cdc;

import espelho.source.sqlserver.reader.StreamPosition;
import io.debezium.connector.sqlserver.Lsn;
import org.apache.flink.cdc.connectors.base.source.meta.offset.Offset;
import org.apache.flink.cdc.connectors.sqlserver.source.offset.LsnOffset;

/**
 * A Flink CDC offset that carries a {@link StreamPosition}, and so always lies between
 * transactions.
 *
 * <p>Upstream saves the offset of the last row, so a restore skips the rest of that row's
 * transaction (FLINK-36086). It also does not notice a restored database that reuses LSNs.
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
