package espelho.lab.sqlserver.tds;

import espelho.lab.sqlserver.engine.Collation;
import espelho.lab.sqlserver.engine.DateTimeTypes;
import espelho.lab.sqlserver.engine.SqlType;
import espelho.lab.sqlserver.engine.SqlVariant;
import espelho.lab.sqlserver.engine.TypeKind;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.LocalDate;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Writes types and values as MS-TDS 2.2.5 lays them out. */
final class TypeWriter {
  /** Latin1_General_CI_AS. */
  static final byte[] COLLATION = {0x09, 0x04, (byte) 0xD0, 0x00, 0x00};

  static final LocalDate FIRST_DAY = LocalDate.of(1, 1, 1);
  static final int UNLIMITED = 0xFFFF;

  private TypeWriter() {}

  /** TYPE_INFO. Fixed-size types are sent in their nullable form, the others by system type id. */
  static void typeInfo(TdsBuffer out, SqlType type) {
    TypeKind kind = type.kind();
    switch (kind) {
      case TINYINT, SMALLINT, INT, BIGINT -> out.u8(0x26).u8(kind.bytes());
      case REAL, FLOAT -> out.u8(0x6D).u8(kind.bytes());
      case MONEY, SMALLMONEY -> out.u8(0x6E).u8(kind.bytes());
      case DATETIME, SMALLDATETIME -> out.u8(0x6F).u8(kind.bytes());
      case BIT, UNIQUEIDENTIFIER -> out.u8(kind.systemTypeId()).u8(kind.bytes());
      case DECIMAL, NUMERIC ->
          out.u8(kind.systemTypeId()).u8(17).u8(type.precision()).u8(type.scale());
      case DATE -> out.u8(kind.systemTypeId());
      case TIME, DATETIME2, DATETIMEOFFSET -> out.u8(kind.systemTypeId()).u8(type.scale());
      case TIMESTAMP -> out.u8(TypeKind.BINARY.systemTypeId()).u16(8);
      case BINARY, VARBINARY -> out.u8(kind.systemTypeId()).u16(type.maxLength());
      case CHAR, VARCHAR, NCHAR, NVARCHAR ->
          out.u8(kind.systemTypeId()).u16(type.maxLength()).raw(COLLATION);
      case IMAGE -> out.u8(kind.systemTypeId()).u32(Integer.MAX_VALUE).u8(1).text("t");
      case TEXT, NTEXT ->
          out.u8(kind.systemTypeId())
              .u32(Integer.MAX_VALUE - (kind.isUnicode() ? 1 : 0))
              .raw(COLLATION)
              .u8(1)
              .text("t");
      case XML -> out.u8(kind.systemTypeId()).u8(0);
      case SQL_VARIANT -> out.u8(kind.systemTypeId()).u32(8009);
      case HIERARCHYID, GEOMETRY, GEOGRAPHY ->
          out.u8(kind.systemTypeId())
              .u16(kind.bytes())
              .shortText("master")
              .shortText("sys")
              .shortText(kind.sqlName())
              .text("Microsoft.SqlServer.Types");
    }
  }

  /** A value with the length prefix that its type calls for. */
  static void value(TdsBuffer out, SqlType type, @Nullable Object value) {
    TypeKind kind = type.kind();
    if (type.isMax() || kind == TypeKind.XML || kind.family() == TypeKind.Family.CLR) {
      chunked(out, type, value);
    } else if (kind == TypeKind.SQL_VARIANT) {
      byte[] bytes = value == null ? new byte[0] : variant((SqlVariant) value);
      out.u32(bytes.length).raw(bytes);
    } else if (kind.hasLength() || kind == TypeKind.TIMESTAMP) {
      if (value == null) {
        out.u16(UNLIMITED);
      } else {
        body(out.u16(length(type, value)), type, value);
      }
    } else if (value == null) {
      out.u8(0);
    } else if (kind.isLegacyLob()) {
      // A text pointer and a timestamp, which clients skip.
      body(out.u8(16).raw(new byte[24]).u32(length(type, value)), type, value);
    } else {
      body(out.u8(type.maxLength()), type, value);
    }
  }

  private static void chunked(TdsBuffer out, SqlType type, @Nullable Object value) {
    if (value == null) {
      out.number(-1, 8);
      return;
    }
    int length = length(type, value);
    out.number(length, 8);
    if (length > 0) {
      body(out.u32(length), type, value);
    }
    out.u32(0);
  }

  private static byte[] variant(SqlVariant variant) {
    SqlType type = variant.type();
    TdsBuffer out = new TdsBuffer().u8(type.kind().systemTypeId());
    switch (type.kind()) {
      case DECIMAL, NUMERIC -> out.u8(2).u8(type.precision()).u8(type.scale());
      case TIME, DATETIME2, DATETIMEOFFSET -> out.u8(1).u8(type.scale());
      case BINARY, VARBINARY -> out.u8(2).u16(type.maxLength());
      case CHAR, VARCHAR, NCHAR, NVARCHAR -> out.u8(7).raw(COLLATION).u16(type.maxLength());
      default -> out.u8(0);
    }
    body(out, type, variant.value());
    return out.toArray();
  }

  private static int length(SqlType type, Object value) {
    return value instanceof String text
        ? text.length() * (isUtf16(type) ? 2 : 1)
        : ((byte[]) value).length;
  }

  private static boolean isUtf16(SqlType type) {
    return type.kind().isUnicode() || type.kind() == TypeKind.XML;
  }

  private static void body(TdsBuffer out, SqlType type, Object value) {
    switch (type.kind()) {
      case BIT -> out.u8((Boolean) value ? 1 : 0);
      case TINYINT, SMALLINT, INT, BIGINT ->
          out.number(((Number) value).longValue(), type.maxLength());
      case REAL -> out.u32(Float.floatToIntBits((Float) value));
      case FLOAT -> out.number(Double.doubleToLongBits((Double) value), 8);
      case SMALLMONEY -> out.u32(unscaled(type, value).longValue());
      case MONEY ->
          out.u32(unscaled(type, value).longValue() >> 32).u32(unscaled(type, value).longValue());
      case DECIMAL, NUMERIC -> {
        BigInteger number = unscaled(type, value);
        int length = type.maxLength() - 1;
        out.u8(number.signum() < 0 ? 0 : 1).number(number.abs().longValue(), Math.min(length, 8));
        if (length > 8) {
          out.number(number.abs().shiftRight(64).longValue(), length - 8);
        }
      }
      case DATE, TIME, SMALLDATETIME, DATETIME, DATETIME2, DATETIMEOFFSET ->
          temporal(out, type, DateTimeTypes.withOffset(value));
      case UNIQUEIDENTIFIER -> {
        long high = ((UUID) value).getMostSignificantBits();
        out.u32(high >> 32)
            .u16((int) (high >> 16))
            .u16((int) high)
            .number(Long.reverseBytes(((UUID) value).getLeastSignificantBits()), 8);
      }
      default -> {
        if (isUtf16(type)) {
          out.utf16((String) value);
        } else {
          out.raw(
              value instanceof String text ? text.getBytes(Collation.CODE_PAGE) : (byte[]) value);
        }
      }
    }
  }

  private static void temporal(TdsBuffer out, SqlType type, OffsetDateTime value) {
    OffsetDateTime utc = value.withOffsetSameInstant(ZoneOffset.UTC);
    LocalTime time = utc.toLocalTime();
    long day = utc.toLocalDate().toEpochDay() - FIRST_DAY.toEpochDay();
    long daySince1900 = utc.toLocalDate().toEpochDay() - DateTimeTypes.DAY_ZERO.toEpochDay();
    long units = time.toNanoOfDay() / DateTimeTypes.unit(type.scale());
    switch (type.kind()) {
      case DATE -> out.number(day, 3);
      case TIME -> out.number(units, type.maxLength());
      case SMALLDATETIME -> out.number(daySince1900, 2).u16(time.toSecondOfDay() / 60);
      case DATETIME -> out.u32(daySince1900).u32(DateTimeTypes.ticks(time));
      case DATETIME2 -> out.number(units, type.maxLength() - 3).number(day, 3);
      default ->
          out.number(units, type.maxLength() - 5)
              .number(day, 3)
              .u16(value.getOffset().getTotalSeconds() / 60);
    }
  }

  private static BigInteger unscaled(SqlType type, Object value) {
    return ((BigDecimal) value).setScale(type.scale()).unscaledValue();
  }
}
