package espelho.model;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;

/**
 * Formats the {@code _position} of a history row: log number (the "era"), log id, and position in
 * that log. Users' tables store these values, so the format is fixed. It has only digits, in groups
 * of fixed width, which sort the same under every collation.
 *
 * <p>Log ids have no order, so the logs are numbered. The target gives a log the next number when
 * it first sees it; until a row is written, its log number is zero.
 */
public final class HistoryPosition {
  public static final int LOG_NUMBER_DIGITS = 4;
  public static final int LOG_DIGITS = 15;

  /** The length of the log number and the log id, with their separator. */
  public static final int PREFIX_LENGTH = LOG_NUMBER_DIGITS + 1 + LOG_DIGITS;

  /** An upper bound on a position's length. */
  public static final int MAX_LENGTH = 100;

  private static final long LOW_DIGITS = 1_000_000_000_000_000L;
  private static final Lsn BEFORE_ANY = new Lsn(0, 0);

  private HistoryPosition() {}

  /** Derives a log's id from any text that is unique to that log. */
  public static String logId(String identity) {
    long hash = sha256(identity.getBytes(StandardCharsets.UTF_8)).getLong();
    return digits(new StringBuilder(), hash, LOG_DIGITS).toString();
  }

  /**
   * Formats a position with log number zero.
   *
   * @param index numbers the events of one message, or those of one key in one transaction
   */
  public static String of(String logId, SourcePosition position, int index, RowKey key) {
    StringBuilder text = new StringBuilder(MAX_LENGTH).append("0".repeat(LOG_NUMBER_DIGITS));
    text.append('-').append(logId).append('-');
    digits(sortKey(text, position).append('-'), index, 9);
    return (position instanceof KafkaOffset ? text : key(text.append('-'), key.bytes())).toString();
  }

  public static String logNumber(int number) {
    return digits(new StringBuilder(), number, LOG_NUMBER_DIGITS).toString();
  }

  /** Appends text that sorts like one log's positions, with a snapshot before all of them. */
  private static StringBuilder sortKey(StringBuilder text, SourcePosition position) {
    if (position instanceof KafkaOffset offset) {
      digits(text, offset.partition(), 6).append('-');
      return digits(text, offset.offset(), 19);
    }
    Lsn lsn = position instanceof SourcePosition.Snapshot ? BEFORE_ANY : (Lsn) position;
    digits(text, lsn.high(), 10).append('-');
    return digits(text, lsn.low(), 15);
  }

  /** A short key is not hashed, so that a load in key order fills the index in order. */
  private static StringBuilder key(StringBuilder text, byte[] key) {
    if (key.length > Long.BYTES) {
      ByteBuffer hash = sha256(key);
      digits(text.append('9'), hash.getLong(), 15);
      return digits(text, hash.getLong(), 15);
    }
    long number = 0;
    for (byte b : key) {
      number = number << Byte.SIZE | (b & 0xff);
    }
    digits(text.append(key.length), Long.divideUnsigned(number, LOW_DIGITS), 5);
    return digits(text, number, 15);
  }

  /** Appends the last {@code width} digits of an unsigned number, padded with zeros. */
  private static StringBuilder digits(StringBuilder text, long number, int width) {
    String all = Long.toUnsignedString(number);
    for (int missing = width - all.length(); missing > 0; missing--) {
      text.append('0');
    }
    return text.append(all, Math.max(0, all.length() - width), all.length());
  }

  private static ByteBuffer sha256(byte[] bytes) {
    try {
      return ByteBuffer.wrap(MessageDigest.getInstance("SHA-256").digest(bytes));
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException("Every JDK has SHA-256.", e);
    }
  }
}
