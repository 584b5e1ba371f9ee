package espelho.lab.sqlserver.sql;

import espelho.lab.sqlserver.engine.Column;
import espelho.lab.sqlserver.engine.SqlType;
import java.util.Arrays;
import java.util.List;

/** A column of a result. {@code source} is the table name or alias that may qualify it. */
public record ResultColumn(String source, String name, SqlType type, boolean nullable) {
  /** Reads a list such as {@code "id int, name sysname"}. */
  static List<ResultColumn> list(String definitions) {
    return Arrays.stream(definitions.strip().split(",\\s+"))
        .map(definition -> definition.split(" "))
        .map(parts -> new ResultColumn("", parts[0], SqlType.of(parts[1]), true))
        .toList();
  }

  static ResultColumn of(Column column) {
    return new ResultColumn("", column.name(), column.type(), column.nullable());
  }
}
