package espelho.e2e.debezium;

import espelho.lab.postgres.TestDatabase;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BiPredicate;

/** A table as PostgreSQL prints it: the quoted text of each value, by key and column. */
record PrintedTable(Map<String, Map<String, String>> rows) {
  static final String NULL = "NULL";

  static PrintedTable read(TestDatabase database, String table, String key) throws SQLException {
    Map<String, Map<String, String>> rows = new TreeMap<>();
    // A plain statement's results are in text form, which the driver passes on.
    try (Connection connection = database.connect();
        Statement statement = connection.createStatement();
        ResultSet result = statement.executeQuery("select row(" + key + "), * from " + table)) {
      while (result.next()) {
        Map<String, String> row = new LinkedHashMap<>();
        for (int column = 2; column <= result.getMetaData().getColumnCount(); column++) {
          String text = result.getString(column);
          row.put(
              result.getMetaData().getColumnName(column), text == null ? NULL : "'" + text + "'");
        }
        rows.put(result.getString(1), row);
      }
    }
    return new PrintedTable(rows);
  }

  /**
   * The first difference in each column of a replica, and any difference in its keys.
   *
   * @param neverSent takes a column's name and the source's value
   */
  Map<String, String> differences(PrintedTable replica, BiPredicate<String, String> neverSent) {
    Map<String, String> differences = new LinkedHashMap<>();
    if (!rows.keySet().equals(replica.rows.keySet())) {
      differences.put("keys", rows.keySet() + " became " + replica.rows.keySet());
    }
    rows.forEach(
        (key, row) ->
            row.forEach(
                (column, expected) -> {
                  String actual = replica.rows.getOrDefault(key, row).get(column);
                  if (!expected.equals(actual) && !neverSent.test(column, expected)) {
                    differences.putIfAbsent(
                        column, "%.80s became %.80s in row %s".formatted(expected, actual, key));
                  }
                }));
    return differences;
  }
}
