package espelho.e2e.debezium;

import java.util.List;
import java.util.stream.Stream;

/** A column, and the values to put in it, in PostgreSQL's input syntax. */
record ColumnSample(String name, String type, List<String> values) {
  static ColumnSample column(String name, String type, String... values) {
    return new ColumnSample(name, type, List.of(values));
  }

  /** Adds values that the connector delivers only under a condition. */
  ColumnSample when(boolean delivered, String... more) {
    return delivered
        ? new ColumnSample(name, type, Stream.concat(values.stream(), Stream.of(more)).toList())
        : this;
  }

  /** The SQL for its value in a row. Rows beyond its last value have NULL. */
  String literal(int row) {
    return row < values.size() ? "'" + values.get(row).replace("'", "''") + "'" : "null";
  }
}
