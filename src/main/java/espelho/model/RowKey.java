package espelho.model;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A row's key in canonical form: two keys are equal exactly when PostgreSQL's unique index treats
 * them as equal. Their order approximates the index's, for write locality only.
 */
public record RowKey(byte[] bytes) implements Comparable<RowKey> {

  /** The key of no row. */
  public static final RowKey NONE = new RowKey(new byte[0]);

  @Override
  public int compareTo(RowKey other) {
    return Arrays.compareUnsigned(bytes, other.bytes);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof RowKey key && Arrays.equals(bytes, key.bytes);
  }

  @Override
  public int hashCode() {
    // FNV-1a. Arrays.hashCode multiplies by 31, so consecutive integer keys would collide often.
    int hash = 0x811c9dc5;
    for (byte b : bytes) {
      hash = (hash ^ (b & 0xff)) * 0x01000193;
    }
    return hash;
  }

  /** Keys are row values, which stay out of logs. */
  @Override
  public String toString() {
    return "Key[" + bytes.length + " bytes]";
  }
}
