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

/** What makes two keys of flat messages the same. */
final class FlatMessageKeys {

  private FlatMessageKeys() {}

  /** One part of a key, spelled alike for values that SQL Server holds equal. */
  static String canonical(Object value, boolean ignoresCase) {
    if (value instanceof String text) {
      int end = text.length();
      while (end > 0 && text.charAt(end - 1) == ' ') {
        end--;
      }
      int[] letters =
          text.substring(0, end)
              .codePoints()
              .map(letter -> ignoresCase ? Character.toLowerCase(letter) : letter)
              .toArray();
      return new String(letters, 0, letters.length);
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
   * Keys that differ only in case, padding or the seventh digit of a time are one row in some
   * targets, so their messages must stay in order. Topics rest on this, so it never changes.
   */
  static int spread(List<Object> key) {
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
