package espelho.lab.bench;

import java.nio.ByteBuffer;
import java.util.zip.CRC32C;

/** An order-independent checksum of rows: of their bytes, and of the table that each is in. */
record RowChecksum(long rows, long sum) {
  static final RowChecksum EMPTY = new RowChecksum(0, 0);

  RowChecksum plus(String table, ByteBuffer tuple) {
    CRC32C crc = new CRC32C();
    crc.update(tuple);
    return new RowChecksum(rows + 1, sum + crc.getValue() * (2L * table.hashCode() + 1));
  }
}
