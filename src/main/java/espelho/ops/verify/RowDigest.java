package espelho.ops.verify;

import java.nio.ByteBuffer;
import java.util.HexFormat;

/** The first half of the SHA-256 of a row's compared columns, in PostgreSQL's binary format. */
record RowDigest(long high, long low) {
  static final int BYTES = 2 * Long.BYTES;

  static final RowDigest ABSENT = new RowDigest(0, 0);

  /** Stands for a rejected source row. It equals no target row's digest. */
  static final RowDigest REJECTED = new RowDigest(0, 1);

  static RowDigest of(byte[] sha256) {
    ByteBuffer bytes = ByteBuffer.wrap(sha256);
    return new RowDigest(bytes.getLong(), bytes.getLong());
  }

  String hex() {
    return HexFormat.of().toHexDigits(high) + HexFormat.of().toHexDigits(low);
  }
}
