package espelho.connector.sqlserver.schema;

import espelho.connector.sqlserver.ResultType;
import espelho.connector.sqlserver.SourceStatement;
import espelho.connector.sqlserver.SqlServerSession;
import espelho.connector.sqlserver.SqlServerTypes;
import espelho.connector.sqlserver.ValueReader;
import espelho.model.SourceColumn;
import espelho.model.SourceTable;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Reads a few of a source table's rows, at the cost of two seeks if they are not filtered. */
public final class RowSample {
  private static final SourceStatement STATEMENT =
      SourceStatement.of("sample of rows", ResultType.TABLE_COLUMNS);

  private static final int ROWS = 1_000;

  /** A large value may have megabytes. */
  private static final int ROWS_WITH_LARGE_VALUES = 50;

  private RowSample() {}

  public static List<@Nullable Object[]> read(
      SqlServerSession session, SourceTable table, List<SourceColumn> columns) throws SQLException {
    return read(session, table, columns, "");
  }

  /**
   * The oldest and the newest rows tend to differ most, so it takes both ends of the index.
   *
   * @param where a WHERE clause with a leading blank, or nothing
   */
  public static List<@Nullable Object[]> read(
      SqlServerSession session, SourceTable table, List<SourceColumn> columns, String where)
      throws SQLException {
    int size = columns.stream().anyMatch(SqlServerTypes::isLarge) ? ROWS_WITH_LARGE_VALUES : ROWS;
    boolean bothEnds = !table.chunkKey().isEmpty() && table.estimatedRows() > size;
    List<@Nullable Object[]> rows = new ArrayList<>();
    for (String order : bothEnds ? List.of(order(table, false), order(table, true)) : List.of("")) {
      String sql =
          "SELECT TOP (%d) %s FROM %s%s%s"
              .formatted(
                  bothEnds ? size / 2 : size,
                  ValueReader.selectList(columns),
                  SqlServerSession.quote(table.name()),
                  where,
                  order);
      rows.addAll(session.list(STATEMENT, sql, row -> values(row, columns)));
    }
    return rows;
  }

  private static String order(SourceTable table, boolean backwards) {
    return table.chunkKey().stream()
        .map(
            key ->
                SqlServerSession.quote(key.column().name())
                    + (key.descending() == backwards ? "" : " DESC"))
        .collect(Collectors.joining(", ", " ORDER BY ", ""));
  }

  private static @Nullable Object[] values(ResultSet row, List<SourceColumn> columns)
      throws SQLException {
    @Nullable Object[] values = new Object[columns.size()];
    for (int i = 0; i < values.length; i++) {
      values[i] = ValueReader.of(row, i + 1, columns.get(i)).read(row, i + 1);
    }
    return values;
  }
}
