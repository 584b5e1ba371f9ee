package espelho.lab.sqlserver.engine;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.nio.ByteBuffer;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.time.LocalDateTime;
import java.time.format.DateTimeFormatter;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Locale;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** T-SQL's conversions between types, over the plain Java values that the stand-in keeps. */
public final class TypeConversions {
  private TypeConversions() {}

  /** Converts as an INSERT does: a value that is too long is an error. */
  public static @Nullable Object store(@Nullable Object value, SqlType type) {
    return value == null ? null : convert(value, type, false);
  }

  /** Converts as CAST does: text and bytes that are too long are truncated. */
  public static @Nullable Object cast(@Nullable Object value, SqlType from, SqlType to) {
    if (value == null || from.equals(to)) {
      return value;
    } else if (value instanceof SqlVariant variant) {
      return cast(variant.value(), variant.type(), to);
    } else if (to.kind() == TypeKind.SQL_VARIANT) {
      return new SqlVariant(from, value);
    } else if (to.kind().family() == TypeKind.Family.TEXT) {
      return convert(defaultText(value, from, to), to, true);
    } else if (from.kind() == TypeKind.DATETIME) {
      return convert(DateTimeTypes.exact((LocalDateTime) value), to, true);
    } else if (value instanceof String text && to.kind().family() == TypeKind.Family.BYTES) {
      return convert(text.getBytes(charset(from)), to, true);
    }
    return convert(value, to, true);
  }

  /** Converts as CONVERT does with a style. */
  public static @Nullable Object cast(@Nullable Object value, SqlType from, SqlType to, int style) {
    boolean toText = to.kind().family() == TypeKind.Family.TEXT;
    boolean temporal =
        from.kind().family() == TypeKind.Family.TEMPORAL
            || to.kind().family() == TypeKind.Family.TEMPORAL;
    if (value instanceof SqlVariant variant) {
      return cast(variant.value(), variant.type(), to, style);
    } else if (value == null || (temporal && !toText)) {
      return cast(value, from, to);
    } else if (toText && temporal && (style == 121 || style == 21)) {
      return convert(DateTimeTypes.format(value, from), to, true);
    } else if (toText && temporal && style == 126) {
      return convert(
          DateTimeTypes.format(value, from)
              .replaceFirst(" ", "T")
              .replace(" ", "")
              .replaceFirst("\\.0+(?!\\d)", ""),
          to,
          true);
    } else if (toText && value instanceof byte[] bytes && (style == 1 || style == 2)) {
      return convert(
          (style == 1 ? "0x" : "") + HexFormat.of().withUpperCase().formatHex(bytes), to, true);
    }
    throw SqlError.unsupported("style " + style + " from " + from.kind().sqlName());
  }

  public static Charset charset(SqlType type) {
    return type.kind().isUnicode() || type.kind() == TypeKind.XML
        ? StandardCharsets.UTF_16LE
        : Collation.CODE_PAGE;
  }

  public static BigDecimal decimal(Object value) {
    if (value instanceof BigDecimal number) {
      return number;
    } else if (value instanceof Long || value instanceof Integer || value instanceof Short) {
      return BigDecimal.valueOf(((Number) value).longValue());
    } else if (value instanceof Boolean bit) {
      return bit ? BigDecimal.ONE : BigDecimal.ZERO;
    } else if (value instanceof byte[] bytes) {
      return new BigDecimal(new BigInteger(1, bytes));
    }
    try {
      return new BigDecimal(value.toString().strip());
    } catch (NumberFormatException e) {
      throw new SqlError(245, "Conversion failed when converting a value to a number.");
    }
  }

  private static Object convert(Object value, SqlType type, boolean truncate) {
    return switch (type.kind().family()) {
      case INTEGER -> integer(value, type);
      case EXACT -> exact(value, type);
      case APPROXIMATE -> {
        Number number = value instanceof Number given ? given : decimal(value);
        Number result =
            type.kind() == TypeKind.REAL
                ? (Number) number.floatValue()
                : (Number) number.doubleValue();
        yield checked(Double.isFinite(result.doubleValue()), result, type);
      }
      case TEMPORAL -> DateTimeTypes.convert(value, type);
      case TEXT -> text(value.toString(), type, truncate);
      case BYTES, CLR -> bytes(value, type, truncate);
      case OTHER ->
          switch (type.kind()) {
            case UNIQUEIDENTIFIER -> guid(value);
            case XML -> value.toString();
            default -> (SqlVariant) value;
          };
    };
  }

  private static String defaultText(Object value, SqlType from, SqlType to) {
    if (value instanceof byte[] bytes && from.kind().family() == TypeKind.Family.BYTES) {
      return new String(bytes, charset(to));
    }
    return switch (from.kind()) {
      case UNIQUEIDENTIFIER -> value.toString().toUpperCase(Locale.ROOT);
      case MONEY, SMALLMONEY -> decimal(value).setScale(2, RoundingMode.HALF_UP).toPlainString();
      case BIT, DECIMAL, NUMERIC -> decimal(value).toPlainString();
      case DATE, TIME, DATETIME2, DATETIMEOFFSET -> DateTimeTypes.format(value, from);
      case DATETIME, SMALLDATETIME ->
          DateTimeFormatter.ofPattern("MMM ppd uuuu pph:mma", Locale.US)
              .format((LocalDateTime) value);
      case REAL, FLOAT, HIERARCHYID, GEOMETRY, GEOGRAPHY ->
          throw SqlError.unsupported("the text of a " + from.kind().sqlName());
      default -> value.toString();
    };
  }

  private static Object integer(Object value, SqlType type) {
    if (type.kind() == TypeKind.BIT
        && value instanceof String text
        && text.matches("(?i)true|false")) {
      return Boolean.valueOf(text);
    }
    BigInteger whole = decimal(value).toBigInteger();
    int bits = whole.bitLength();
    return switch (type.kind()) {
      case BIT -> decimal(value).signum() != 0;
      case TINYINT -> checked(whole.signum() >= 0 && bits <= 8, whole.shortValue(), type);
      case SMALLINT -> checked(bits < 16, whole.shortValue(), type);
      case INT -> checked(bits < 32 || value instanceof byte[], whole.intValue(), type);
      default -> checked(bits < 64 || value instanceof byte[], whole.longValue(), type);
    };
  }

  private static Object exact(Object value, SqlType type) {
    BigDecimal number = decimal(value).setScale(type.scale(), RoundingMode.HALF_UP);
    boolean money = type.kind() == TypeKind.MONEY || type.kind() == TypeKind.SMALLMONEY;
    return checked(
        money
            ? number.unscaledValue().bitLength() < 8 * type.maxLength()
            : number.precision() <= type.precision(),
        number,
        type);
  }

  private static Object checked(boolean fits, Object value, SqlType type) {
    if (!fits) {
      throw new SqlError(
          8115,
          "Arithmetic overflow error converting expression to data type "
              + type.kind().sqlName()
              + ".");
    }
    return value;
  }

  private static String text(String value, SqlType type, boolean truncate) {
    String text =
        type.kind().isUnicode()
            ? value
            : new String(value.getBytes(Collation.CODE_PAGE), Collation.CODE_PAGE);
    if (type.length() > 0 && text.length() > type.length()) {
      failIfTruncated(!truncate && Collation.lengthWithoutBlanks(text) > type.length());
      return text.substring(0, type.length());
    }
    boolean padded = type.kind() == TypeKind.CHAR || type.kind() == TypeKind.NCHAR;
    return padded ? text + " ".repeat(type.length() - text.length()) : text;
  }

  private static byte[] bytes(Object value, SqlType type, boolean truncate) {
    boolean padded = type.kind() == TypeKind.BINARY || type.kind() == TypeKind.TIMESTAMP;
    if (value instanceof Long || value instanceof Integer) {
      // Numbers are padded and truncated on the left.
      int length = padded ? type.length() : value instanceof Long ? 8 : 4;
      byte[] wide =
          ByteBuffer.allocate(length + 8).putLong(length, ((Number) value).longValue()).array();
      return Arrays.copyOfRange(wide, 8, wide.length);
    }
    if (!(value instanceof byte[] bytes)) {
      throw new SqlError(
          257, "Implicit conversion to " + type.kind().sqlName() + " is not allowed.");
    }
    boolean tooLong = type.length() > 0 && bytes.length > type.length();
    failIfTruncated(tooLong && !truncate);
    return Arrays.copyOf(bytes, padded || tooLong ? type.length() : bytes.length);
  }

  private static void failIfTruncated(boolean truncated) {
    if (truncated) {
      throw new SqlError(8152, "String or binary data would be truncated.");
    }
  }

  private static UUID guid(Object value) {
    try {
      return value instanceof UUID guid ? guid : UUID.fromString(value.toString().strip());
    } catch (IllegalArgumentException e) {
      throw new SqlError(
          8169, "Conversion failed when converting from a character string to uniqueidentifier.");
    }
  }
}
