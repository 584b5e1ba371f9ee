package espelho.e2e.debezium;

import static espelho.e2e.debezium.ConnectorMode.ADAPTIVE;
import static espelho.e2e.debezium.ConnectorMode.ADAPTIVE_TIME_MICROSECONDS;
import static espelho.e2e.debezium.ConnectorMode.ISOSTRING;
import static espelho.e2e.debezium.ConnectorMode.STRUCTURED;

import espelho.lab.postgres.TestDatabase;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The settings that the manual asks for when messages have no schema, and no others. */
final class SchemalessSettings {
  private SchemalessSettings() {}

  static Map<String, Object> of(ConnectorMode mode, List<SourceTable> tables, TestDatabase source) {
    Map<String, String> fieldTypes = new TreeMap<>();
    for (SourceTable table : tables) {
      String columns =
          "select attname, format_type(atttypid, atttypmod) from pg_attribute where attrelid = '%s'::regclass and attnum > 0";
      for (String column : source.rows(columns.formatted(table.nameIn(mode)))) {
        String[] nameAndType = column.split("\\|");
        String type = fieldType(mode, nameAndType[0], nameAndType[1].replace("[]", ""));
        if (type != null) {
          fieldTypes.put(table.nameIn(mode) + "." + nameAndType[0], type);
        }
      }
    }
    return Map.of(
        "time_precision_mode", mode.time,
        "decimal_handling_mode", mode.decimal,
        "field_types", fieldTypes);
  }

  private static @Nullable String fieldType(ConnectorMode mode, String column, String type) {
    boolean adaptive = mode == ADAPTIVE || mode == ADAPTIVE_TIME_MICROSECONDS;
    if (mode.decimal.equals("precise") && type.matches("money|numeric\\(.*")) {
      return type.equals("money") ? "Decimal(2)" : type.replaceAll("numeric\\(\\d+,", "Decimal(");
    }
    return switch (type) {
      // Only this column goes beyond the year 9999, where a number is no likely count of days.
      case "date" ->
          column.equals("a_date") && mode != ISOSTRING && mode != STRUCTURED ? "Date" : null;
      case "time without time zone" -> mode == ADAPTIVE ? "MicroTime" : null;
      case "time(3) without time zone" -> mode == ADAPTIVE ? "Time" : null;
      case "timestamp without time zone" -> adaptive ? "MicroTimestamp" : null;
      case "timestamp(3) without time zone" -> adaptive ? "Timestamp" : null;
      case "timestamp with time zone" -> mode == ISOSTRING ? "ZonedTimestamp" : null;
      case "interval" -> mode.interval.equals("numeric") ? "MicroDuration" : null;
      default -> null;
    };
  }
}
