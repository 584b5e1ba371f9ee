package espelho.encode.value;

import com.fasterxml.jackson.core.io.NumberOutput;
import espelho.encode.bytes.BadValueException;
import espelho.model.SpatialValue;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.OffsetTime;
import java.time.format.DateTimeFormatter;
import java.util.Base64;
import java.util.UUID;

/** Formats the Java values that a database driver returns as the text used in flat messages. */
public final class JavaValueText {
  private JavaValueText() {}

  public static String text(Object value) {
    if (value instanceof String text) {
      return text;
    } else if (value instanceof BigDecimal decimal) {
      boolean modest = Math.abs((long) decimal.scale()) <= DecimalDigits.MAX_WHOLE_DIGITS;
      return modest ? decimal.toPlainString() : decimal.toString();
    } else if (value instanceof Double number) {
      // Jackson gives the shortest digits that round-trip; JDK 17 does not always.
      return NumberOutput.toString(number.doubleValue(), true);
    } else if (value instanceof Float number) {
      return NumberOutput.toString(number.floatValue(), true);
    } else if (value instanceof byte[] bytes) {
      return Base64.getEncoder().encodeToString(bytes);
    } else if (value instanceof SpatialValue shape) {
      return shape.text();
    } else if (value instanceof LocalDateTime time) {
      return DateTimeFormatter.ISO_LOCAL_DATE_TIME.format(time);
    } else if (value instanceof OffsetDateTime time) {
      return DateTimeFormatter.ISO_OFFSET_DATE_TIME.format(time);
    } else if (value instanceof LocalTime time) {
      return DateTimeFormatter.ISO_LOCAL_TIME.format(time);
    } else if (value instanceof OffsetTime time) {
      return DateTimeFormatter.ISO_OFFSET_TIME.format(time);
    } else if (value instanceof Number
        || value instanceof UUID
        || value instanceof LocalDate
        || value instanceof Instant) {
      return value.toString();
    }
    throw new BadValueException(
        "values of the class " + value.getClass().getName() + " are not supported",
        "List the field under exclude_columns.");
  }
}
