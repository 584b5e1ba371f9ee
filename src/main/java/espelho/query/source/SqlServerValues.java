package espelho.query.source;

import espelho.connector.sqlserver.SourceColumn;
import espelho.source.sqlserver.reader.KeyBound;
import java.time.LocalDateTime;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;

/** SQL Server's types as fields, and marks as bounds that it compares exactly. */
final class SqlServerValues {
  private SqlServerValues() {}

  static SourceField field(SourceColumn column) {
    ValueKind kind =
        switch (column.type()) {
          case "tinyint", "smallint", "int", "bigint" -> ValueKind.INTEGER;
          case "decimal", "numeric", "money", "smallmoney" -> ValueKind.DECIMAL;
          case "date" -> ValueKind.DATE;
          case "smalldatetime", "datetime", "datetime2" -> ValueKind.TIMESTAMP;
          case "datetimeoffset" -> ValueKind.INSTANT;
          case "timestamp" -> ValueKind.ROWVERSION;
          case "char", "varchar", "nchar", "nvarchar", "uniqueidentifier" -> ValueKind.TEXT;
          case "real", "float" -> ValueKind.FLOAT;
          case "bit" -> ValueKind.BOOLEAN;
          default -> ValueKind.OTHER;
        };
    return new SourceField(column.name(), column.type(), kind);
  }

  /**
   * Each value is cast to its column's own type. A {@code datetime} ends in thirds of a
   * millisecond, and would not equal its own value in any other.
   */
  static KeyBound bound(List<SourceColumn> columns, Watermark mark) {
    List<SourceColumn> typed = new ArrayList<>();
    List<Object> values = new ArrayList<>();
    for (int i = 0; i < mark.parts().size(); i++) {
      SourceColumn column = columns.get(i);
      Watermark.Part part = mark.parts().get(i);
      // An overlap may lead outside a small integer's range.
      typed.add(
          part.kind() == ValueKind.INTEGER
              ? new SourceColumn(
                  column.id(),
                  column.name(),
                  "bigint",
                  Long.BYTES,
                  0,
                  0,
                  null,
                  column.nullable(),
                  column.computed())
              : column);
      values.add(
          part.value() instanceof LocalDateTime time && !column.type().equals("datetime2")
              ? time.truncatedTo(ChronoUnit.MILLIS)
              : part.value());
    }
    return new KeyBound(typed, values);
  }

  static SqlCondition compare(KeyBound bound, QuerySource.Side side) {
    List<String> parameters = new ArrayList<>();
    String sql =
        switch (side) {
          case AT_OR_ABOVE -> bound.atOrAbove(parameters);
          case BELOW -> bound.below(parameters);
          case AT_OR_BELOW -> bound.atOrBelow(parameters);
        };
    return new SqlCondition(sql, parameters);
  }
}
