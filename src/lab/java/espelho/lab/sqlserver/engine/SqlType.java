package espelho.lab.sqlserver.engine;

import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A data type with its arguments. {@code length} counts characters or bytes, as T-SQL does. */
public record SqlType(TypeKind kind, int length, int precision, int scale) {
  public static final int MAX = -1;

  private static final Pattern SYNTAX =
      Pattern.compile("(\\w+)\\s*(?:\\(\\s*(\\d+|max)\\s*(?:,\\s*(\\d+)\\s*)?\\))?");

  public static final SqlType BIT = of("bit");
  public static final SqlType INT = of("int");
  public static final SqlType BIGINT = of("bigint");
  public static final SqlType SYSNAME = of("sysname");
  public static final SqlType LSN = of("binary(10)");
  public static final SqlType DATETIME = of("datetime");
  public static final SqlType DATETIME2 = of("datetime2");
  public static final SqlType DATETIMEOFFSET = of("datetimeoffset");

  /** Reads a type written in T-SQL, such as {@code decimal(10,2)}. */
  public static SqlType of(String text) {
    Matcher parts = SYNTAX.matcher(text.strip().toLowerCase(Locale.ROOT));
    if (!parts.matches()) {
      throw SqlError.unknown(2715, "Cannot find data type " + text + ".");
    }
    String first = parts.group(2);
    Integer size =
        first == null ? null : (Integer) (first.equals("max") ? MAX : Integer.parseInt(first));
    int scale = parts.group(3) == null ? 0 : Integer.parseInt(parts.group(3));
    return switch (parts.group(1)) {
      case "sysname" -> sized(TypeKind.NVARCHAR, 128);
      case "rowversion" -> of(TypeKind.TIMESTAMP, null, 0);
      case "integer" -> of(TypeKind.INT, null, 0);
      default -> of(kindNamed(parts.group(1)), size, scale);
    };
  }

  public static SqlType of(TypeKind kind, @Nullable Integer size, int scale) {
    if (kind.hasLength()) {
      if (size != null && size > (kind.isUnicode() ? 4000 : 8000)) {
        throw new SqlError(
            131, "The size (" + size + ") exceeds the maximum allowed for the type.");
      }
      return sized(kind, size == null ? 1 : size);
    }
    return switch (kind) {
      case DECIMAL, NUMERIC -> new SqlType(kind, 0, size == null ? 18 : size, scale);
      case MONEY, SMALLMONEY -> new SqlType(kind, 0, kind.precision(), 4);
      case DATETIME -> new SqlType(kind, 0, kind.precision(), 3);
      case TIME, DATETIME2, DATETIMEOFFSET -> {
        int digits = size == null ? 7 : size;
        yield new SqlType(kind, 0, kind.precision() + (digits == 0 ? 0 : digits + 1), digits);
      }
      case FLOAT ->
          size != null && size <= 24 ? of(TypeKind.REAL, null, 0) : new SqlType(kind, 0, 53, 0);
      case TIMESTAMP -> sized(kind, 8);
      default -> new SqlType(kind, 0, kind.precision(), 0);
    };
  }

  public static SqlType sized(TypeKind kind, int length) {
    return new SqlType(kind, length > (kind.isUnicode() ? 4000 : 8000) ? MAX : length, 0, 0);
  }

  private static TypeKind kindNamed(String name) {
    try {
      return TypeKind.valueOf(name.toUpperCase(Locale.ROOT));
    } catch (IllegalArgumentException e) {
      throw SqlError.unknown(2715, "Cannot find data type " + name + ".");
    }
  }

  /** The common type of two operands, by SQL Server's type precedence, wide enough for both. */
  public SqlType common(SqlType other) {
    SqlType high = kind.compareTo(other.kind) >= 0 ? this : other;
    if (high.kind.hasLength()) {
      TypeKind varying =
          high.kind.family() == TypeKind.Family.BYTES
              ? TypeKind.VARBINARY
              : high.kind.isUnicode() ? TypeKind.NVARCHAR : TypeKind.VARCHAR;
      return equals(other)
          ? this
          : sized(varying, isMax() || other.isMax() ? MAX : Math.max(length, other.length));
    }
    int digits = Math.max(scale, other.scale);
    return switch (high.kind) {
      case DECIMAL, NUMERIC -> {
        int whole = Math.max(precision - scale, other.precision - other.scale);
        yield of(high.kind, Math.min(38, whole + digits), Math.min(digits, 38 - whole));
      }
      case TIME, DATETIME2, DATETIMEOFFSET ->
          of(
              high.kind,
              kind == TypeKind.DATETIME || other.kind == TypeKind.DATETIME ? 7 : digits,
              0);
      default -> high;
    };
  }

  public boolean isMax() {
    return length == MAX;
  }

  /** The size in bytes, as in sys.columns.max_length. */
  public int maxLength() {
    if (kind.hasLength()) {
      return kind.isUnicode() && !isMax() ? 2 * length : length;
    }
    return switch (kind) {
      case DECIMAL, NUMERIC -> precision <= 9 ? 5 : precision <= 19 ? 9 : precision <= 28 ? 13 : 17;
      case TIME, DATETIME2, DATETIMEOFFSET -> kind.bytes() - (scale <= 2 ? 2 : scale <= 4 ? 1 : 0);
      default -> kind.bytes();
    };
  }
}
