package espelho.connector.postgres.session;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Stream;

/** Reads array columns from query results. */
public final class ResultArrays {
  private ResultArrays() {}

  public static List<String> texts(ResultSet row, String column) throws SQLException {
    return List.of((String[]) row.getArray(column).getArray());
  }

  public static List<Long> numbers(ResultSet row, String column) throws SQLException {
    return Stream.of((Object[]) row.getArray(column).getArray())
        .map(number -> ((Number) number).longValue())
        .toList();
  }
}
