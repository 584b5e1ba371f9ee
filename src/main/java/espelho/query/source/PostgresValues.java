package espelho.query.source;

import espelho.connector.postgres.session.SqlNames;
import espelho.model.SourceColumn;
import espelho.model.SourceTypeCategory;
import java.sql.ResultSet;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;

/** Selects and reads a PostgreSQL source's columns without losing precision. */
final class PostgresValues {

  private PostgresValues() {}

  /** The select-list expression. Types that the driver would convert are fetched as text. */
  static String selectExpression(SourceColumn field) {
    String column = SqlNames.quote(field.name());
    return switch (field.type()) {
      case PostgresSourceTables.ARRAY -> "pg_catalog.to_json(" + column + ")";
      case "money" -> column + "::pg_catalog.numeric::pg_catalog.text";
      case "bytea" -> column;
      default ->
          field.kind() == SourceTypeCategory.OTHER || field.kind() == SourceTypeCategory.DECIMAL
              ? column + "::pg_catalog.text"
              : column;
    };
  }

  static QuerySource.Reader reader(SourceColumn field) {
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
