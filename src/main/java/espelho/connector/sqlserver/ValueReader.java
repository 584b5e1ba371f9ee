package espelho.connector.sqlserver;

import espelho.model.EspelhoException;
import espelho.model.SourceColumn;
import java.math.BigDecimal;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.format.DateTimeFormatter;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.UUID;
import java.util.function.Function;
import java.util.stream.Collectors;
import microsoft.sql.Vector;
import org.jspecify.annotations.Nullable;

/**
 * Reads a SQL Server column as a plain Java value, the same way for snapshots, change tables and
 * query sources. It avoids {@code java.sql.Timestamp}, which applies the JVM's time zone and the
 * Julian calendar.
 */
public interface ValueReader {

  @Nullable Object read(ResultSet row, int column) throws SQLException;

  static String selectList(List<SourceColumn> columns) {
    return columns.stream().map(ValueReader::expression).collect(Collectors.joining(", "));
  }

  /**
   * The select-list expression for a column. The server converts to text what the driver would
   * spoil: a datetimeoffset and a time inside a sql_variant, which always go through {@code
   * Timestamp}, and text in the code pages that {@link NarrowText} leaves to it.
   */
  static String expression(SourceColumn column) {
    String name = SqlServerSession.quote(column.name());
    String asText = "CONVERT(nvarchar(40), " + name + ", 121)";
    String baseType = "CAST(SQL_VARIANT_PROPERTY(" + name + ", 'BaseType') AS nvarchar(128))";
    return switch (column.type()) {
      case "char", "varchar", "text" -> NarrowText.expression(column);
      case "datetimeoffset" -> asText;
      // The result is a sql_variant too, which holds at most 4,000 Unicode characters.
      case "sql_variant" ->
          ("CASE WHEN " + baseType + " IN (N'date', N'time', N'smalldatetime', N'datetime',")
              + (" N'datetime2', N'datetimeoffset') THEN " + asText)
              + (" WHEN " + baseType + " IN (N'char', N'varchar')")
              + (" AND CAST(SQL_VARIANT_PROPERTY(" + name + ", 'TotalBytes') AS int) <= 4000")
              + (" THEN CAST(" + name + " AS nvarchar(4000)) ELSE " + name + " END");
      default -> name;
    };
  }

  /**
   * The reader for a column that was selected by its {@link #expression}. For built-in types the
   * result's type takes precedence over the catalog's, so that a column that has just been altered
   * is read as its new type.
   */
  static ValueReader of(ResultSet result, int index, SourceColumn column) throws SQLException {
    String resultType = result.getMetaData().getColumnTypeName(index);
    if (column.type().equals(SqlServerTypes.USER_DEFINED)) {
      return ResultSet::getBytes;
    } else if (column.type().equals("vector") || resultType.equals("vector")) {
      return (row, at) -> vector(row, at, resultType.equals("vector"));
    } else if (column.type().equals("datetimeoffset") && resultType.equals("nvarchar")) {
      return (row, at) -> {
        String text = row.getString(at);
        return text == null ? null : DateTimeOffsetText.parse(text);
      };
    } else if (!SqlServerTypes.isKnown(column.type())) {
      throw unknown(column, column.type());
    }
    return switch (resultType) {
      case "date" -> (row, at) -> row.getObject(at, LocalDate.class);
      case "time" -> (row, at) -> row.getObject(at, LocalTime.class);
      case "smalldatetime", "datetime", "datetime2" ->
          (row, at) -> row.getObject(at, LocalDateTime.class);
      case "datetimeoffset" -> (row, at) -> row.getObject(at, OffsetDateTime.class);
      case "uniqueidentifier" ->
          (row, at) -> {
            String text = row.getString(at);
            return text == null ? null : UUID.fromString(text);
          };
      case "bit", "tinyint", "smallint", "int", "bigint", "real", "float" -> ResultSet::getObject;
      case "decimal", "numeric", "money", "smallmoney" -> ResultSet::getBigDecimal;
      case "binary", "varbinary", "image", "timestamp" -> ResultSet::getBytes;
      case "sql_variant" -> ValueReader::variant;
      case "hierarchyid" -> decoded(HierarchyId::path);
      case "geography" -> decoded(bytes -> SpatialText.of(bytes, true));
      case "geometry" -> decoded(bytes -> SpatialText.of(bytes, false));
      case "char", "varchar", "text" -> NarrowText.reader(column);
      case "nchar", "nvarchar", "ntext", "xml", "json" -> ResultSet::getString;
      default -> throw unknown(column, resultType);
    };
  }

  /** Formats a value as text that T-SQL's CAST parses under any language setting. */
  static String text(Object value) {
    if (value instanceof byte[] bytes) {
      return "0x" + HexFormat.of().withUpperCase().formatHex(bytes);
    } else if (value instanceof BigDecimal number) {
      return number.toPlainString();
    } else if (value instanceof Boolean bit) {
      return bit ? "1" : "0";
    } else if (value instanceof LocalTime time) {
      return DateTimeFormatter.ISO_LOCAL_TIME.format(time);
    } else if (value instanceof LocalDateTime time) {
      return DateTimeFormatter.ISO_LOCAL_DATE_TIME.format(time);
    } else if (value instanceof OffsetDateTime time) {
      return DateTimeFormatter.ISO_OFFSET_DATE_TIME.format(time);
    }
    return value.toString();
  }

  private static EspelhoException unknown(SourceColumn column, String type) {
    return new EspelhoException(
        EspelhoException.Kind.MISCONFIGURED,
        "The source's column %s has type %s, which Espelho cannot read. Add it to exclude_columns."
            .formatted(column.name(), type));
  }

  private static ValueReader decoded(Function<byte[], @Nullable Object> decoder) {
    return (row, column) -> {
      byte[] bytes = row.getBytes(column);
      return bytes == null ? null : decoder.apply(bytes);
    };
  }

  /**
   * A JSON array, which pgvector also reads. Elements of type float16 arrive as text, with enough
   * digits to be exact.
   */
  private static @Nullable String vector(ResultSet row, int column, boolean binary)
      throws SQLException {
    @Nullable Object elements;
    if (binary) {
      elements = row.getObject(column, Vector.class).getData();
    } else {
      String text = row.getString(column);
      elements = text == null ? null : text.substring(1, text.length() - 1).split(",", -1);
    }
    return elements instanceof Object[] all
        ? Arrays.stream(all)
            .map(each -> (each instanceof String digits ? Float.valueOf(digits) : each).toString())
            .collect(Collectors.joining(",", "[", "]"))
        : null;
  }

  private static @Nullable String variant(ResultSet row, int column) throws SQLException {
    Object value = row.getObject(column);
    if (value instanceof String text) {
      return NarrowText.restored(text, row, column);
    }
    return value == null ? null : text(value);
  }
}
