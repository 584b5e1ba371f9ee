package espelho.query.source;

import espelho.connector.postgres.session.SqlNames;
import espelho.model.ColumnType;
import espelho.model.SourceColumn;
import espelho.model.SourceTypeCategory;
import java.sql.ResultSet;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;

/** Selects and reads a PostgreSQL source's columns without losing precision. */
final class PostgresValues {

  private PostgresValues() {}

  /** The column with the type to read it as, for a target column of this type. */
  static SourceColumn readFor(SourceColumn field, ColumnType target) {
    if (!PostgresArrays.isArray(field.type())) {
      return field;
    }
    String type = PostgresArrays.readType(field.type(), target);
    return new SourceColumn(
        field.id(),
        field.name(),
        type,
        field.kind(),
        field.postgresType(),
        0,
        0,
        0,
        null,
        field.nullable(),
        false,
        0);
  }

  /** The select-list expression. Types that the driver would convert are fetched as text. */
  static String selectExpression(SourceColumn field) {
    String column = SqlNames.quote(field.name());
    SourceTypeCategory kind = field.kind();
    boolean asText = kind == SourceTypeCategory.OTHER || kind == SourceTypeCategory.DECIMAL;
    return asText && !field.type().equals("bytea") ? asText(field.type(), column) : column;
  }

  /** SQL for the text of a column or an array's element. */
  static String asText(String type, String value) {
    if (PostgresArrays.isArray(type)) {
      return PostgresArrays.selectExpression(type, value);
    }
    return switch (type) {
      case PostgresArrays.AS_DOCUMENT -> "pg_catalog.to_json(" + value + ")::pg_catalog.text";
      case "money" -> value + "::pg_catalog.numeric::pg_catalog.text";
      default -> value + "::pg_catalog.text";
    };
  }

  static QuerySource.Reader reader(SourceColumn field) {
    if (PostgresArrays.isArray(field.type())) {
      return (row, column) -> {
        String selected = row.getString(column);
        return selected == null ? null : PostgresArrays.parse(field.type(), selected);
      };
    }
    return switch (field.type()) {
      case "bool", "int2", "int4", "int8", "float4", "float8", "uuid" -> ResultSet::getObject;
      case "bytea" -> ResultSet::getBytes;
      case "date" -> time(LocalDate.class, LocalDate.MIN, LocalDate.MAX);
      case "timestamp" -> time(LocalDateTime.class, LocalDateTime.MIN, LocalDateTime.MAX);
      case "timestamptz" -> time(OffsetDateTime.class, OffsetDateTime.MIN, OffsetDateTime.MAX);
      default -> ResultSet::getString;
    };
  }

  /** Matches the values that cannot be a watermark: NULL, NaN and the infinities. */
  static String withoutWatermark(SourceColumn field) {
    String column = SqlNames.quote(field.name());
    if (field.kind().isTime()) {
      return "%1$s IS NULL OR %1$s IN ('infinity', '-infinity')".formatted(column);
    }
    // Before PostgreSQL 14 a numeric has no literal for the infinities.
    return field.kind() == SourceTypeCategory.DECIMAL
        ? "%1$s IS NULL OR %1$s - %1$s = 'NaN'".formatted(column)
        : column + " IS NULL";
  }

  /** The driver returns the infinities as the Java type's minimum and maximum. */
  private static <T> QuerySource.Reader time(Class<T> type, T lowest, T highest) {
    return (row, column) -> {
      T value = row.getObject(column, type);
      return lowest.equals(value) ? "-infinity" : highest.equals(value) ? "infinity" : value;
    };
  }
}
