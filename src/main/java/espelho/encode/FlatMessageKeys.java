package espelho.encode;

import espelho.encode.value.JavaValueText;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.zip.CRC32C;

/** Key equality and partitioning for flat messages. */
final class FlatMessageKeys {

  private FlatMessageKeys() {}

  /** Formats one key column so that values that are equal in SQL Server give the same text. */
  static String canonical(Object value, boolean ignoresCase) {
    if (value instanceof String text) {
      int end = text.length();
      while (end > 0 && text.charAt(end - 1) == ' ') {
        end--;
      }
      int[] codePoints =
          text.substring(0, end)
              .codePoints()
              .map(codePoint -> ignoresCase ? Character.toLowerCase(codePoint) : codePoint)
              .toArray();
      return new String(codePoints, 0, codePoints.length);
    } else if (value instanceof BigDecimal || value instanceof Double || value instanceof Float) {
      return new BigDecimal(JavaValueText.text(value)).stripTrailingZeros().toPlainString();
    } else if (value instanceof OffsetDateTime time) {
      return time.toInstant().toString();
    } else if (value instanceof Boolean bit) {
      return bit ? "1" : "0";
    }
    return JavaValueText.text(value);
  }

  /**
   * The partitioning hash. Keys that differ only in case, padding or the seventh fractional digit
   * of a time are one row in some targets, so they must share a partition. Existing topics depend
   * on this function: never change it.
   */
  static int partitionHash(List<Object> key) {
    CRC32C hash = new CRC32C();
    for (Object part : key) {
      hash.update(canonical(toMicroseconds(part), true).getBytes(StandardCharsets.UTF_8));
      hash.update(0);
    }
    return (int) (hash.getValue() >>> 1);
  }

  private static Object toMicroseconds(Object value) {
    if (value instanceof LocalDateTime time) {
      return time.truncatedTo(ChronoUnit.MICROS);
    } else if (value instanceof OffsetDateTime time) {
      return time.truncatedTo(ChronoUnit.MICROS);
    }
    return value instanceof LocalTime time ? time.truncatedTo(ChronoUnit.MICROS) : value;
  }
}
