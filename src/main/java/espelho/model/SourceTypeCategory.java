package espelho.model;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.util.HexFormat;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The category of a source column's type. Stored watermarks contain these constants' names.
 *
 * <p>A value that can be part of a watermark has a <em>rank</em>: an exact number that sorts as the
 * value does or, for text, the text itself.
 */
public enum SourceTypeCategory {
  INTEGER("int8"),
  DECIMAL("numeric"),
  DATE("date"),
  TIMESTAMP("timestamp"),
  INSTANT("timestamptz"),
  ROWVERSION("bytea"),
  /** Sorted by the source's collation, so it cannot be compared here. */
  TEXT("text"),
  FLOAT("float8"),
  BOOLEAN("bool"),
  OTHER("text");

  private static final int NANO_DIGITS = 9;
  private static final BigDecimal DAY_SECONDS = BigDecimal.valueOf(86_400);

  private final String postgresType;

  SourceTypeCategory(String postgresType) {
    this.postgresType = postgresType;
  }

  /** The staging table's type for such a column if the target has no column for it. */
  public String postgresType() {
    return postgresType;
  }

  public boolean canBeWatermark() {
    return this != FLOAT && this != BOOLEAN && this != OTHER;
  }

  public boolean isTime() {
    return this == DATE || this == TIMESTAMP || this == INSTANT;
  }

  /** The value's rank; null for NULL, NaN and the infinities, which would stall a watermark. */
  public @Nullable Object rank(@Nullable Object value) {
    if (value == null || this == TEXT) {
      return Objects.toString(value, null);
    } else if (value instanceof LocalDate date) {
      return BigDecimal.valueOf(date.toEpochDay()).multiply(DAY_SECONDS);
    } else if (value instanceof LocalDateTime time) {
      return seconds(time.toInstant(ZoneOffset.UTC));
    } else if (value instanceof OffsetDateTime time) {
      return seconds(time.toInstant());
    } else if (value instanceof byte[] bytes) {
      return new BigDecimal(new BigInteger(1, bytes));
    }
    String text = value.toString();
    return Character.isDigit(text.charAt(text.length() - 1)) ? new BigDecimal(text) : null;
  }

  /** The greatest value at or below a rank. */
  public Object value(BigDecimal rank) {
    BigDecimal whole = rank.setScale(0, RoundingMode.FLOOR);
    if (isTime()) {
      OffsetDateTime time =
          Instant.ofEpochSecond(
                  whole.longValueExact(),
                  rank.subtract(whole).movePointRight(NANO_DIGITS).longValue())
              .atOffset(ZoneOffset.UTC);
      return this == DATE ? time.toLocalDate() : this == TIMESTAMP ? time.toLocalDateTime() : time;
    }
    return switch (this) {
      case ROWVERSION -> ByteBuffer.allocate(Long.BYTES).putLong(whole.longValue()).array();
      case INTEGER -> whole;
      default -> rank;
    };
  }

  /** Parses the stored text of a watermark value. */
  public Object parse(String text) {
    return switch (this) {
      case INTEGER, DECIMAL -> new BigDecimal(text);
      case DATE -> LocalDate.parse(text);
      case TIMESTAMP -> LocalDateTime.parse(text);
      case INSTANT -> OffsetDateTime.parse(text);
      case ROWVERSION -> HexFormat.of().parseHex(text, "0x".length(), text.length());
      default -> text;
    };
  }

  private static BigDecimal seconds(Instant instant) {
    return BigDecimal.valueOf(instant.getEpochSecond())
        .add(BigDecimal.valueOf(instant.getNano(), NANO_DIGITS));
  }
}
