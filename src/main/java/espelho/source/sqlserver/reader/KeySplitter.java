package espelho.source.sqlserver.reader;

import static java.util.Objects.requireNonNull;

import espelho.connector.sqlserver.SourceColumn;
import espelho.connector.sqlserver.SourceTable;
import espelho.connector.sqlserver.SqlServerSession;
import espelho.connector.sqlserver.ValueReader;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.LongStream;

/**
 * Finds the key bounds that split a table into chunks, for loads, query sources and {@code verify}. Runs at most two statements, and none for a small table.
 */
public final class KeySplitter {
  /** Every checkpoint of the load lists every chunk, so a huge table gets larger ones. */
  private static final int MAX_CHUNKS = 2_000;

  private static final Set<String> INTEGERS = Set.of("tinyint", "smallint", "int", "bigint");

  private final SqlServerSession session;
  private final int chunkRows;

  public KeySplitter(SqlServerSession session, int chunkRows) {
    this.session = session;
    this.chunkRows = chunkRows;
  }

  public List<KeyBound> bounds(SourceTable table) throws SQLException {
    List<SourceColumn> key = table.rowIdentity().stream().takeWhile(KeyBound::supports).toList();
    long rows = table.estimatedRows();
    long rowsEach = Math.max(chunkRows, rows / MAX_CHUNKS + 1);
    if (key.isEmpty() || rows <= rowsEach) {
      return List.of();
    }
    List<KeyBound> even =
        INTEGERS.contains(key.get(0).type())
            ? evenBounds(table, key.get(0), (rows + rowsEach - 1) / rowsEach)
            : List.of();
    return even.isEmpty() ? countedBounds(table, key, rowsEach) : even;
  }

  /**
   * Equally spaced integer bounds; none if the key's values are too few or too sparse.
   */
  private List<KeyBound> evenBounds(SourceTable table, SourceColumn column, long chunks)
      throws SQLException {
    String name = SqlServerSession.quote(column.name());
    long[] ends =
        session
            .list(
                "SELECT MIN(" + name + "), MAX(" + name + ") FROM " + table.quotedName(),
                row -> new long[] {row.getLong(1), row.getLong(2)})
            .get(0);
    double span = (double) ends[1] - (double) ends[0] + 1;
    double valuesPerRow = span / (double) table.estimatedRows();
    if (span < (double) chunks || valuesPerRow < 0.05 || valuesPerRow > 100) {
      return List.of();
    }
    long width = ends[1] - ends[0] + 1;
    return LongStream.range(1, chunks)
        .mapToObj(i -> new KeyBound(List.of(column), List.of(ends[0] + width * i / chunks)))
        .toList();
  }

  /**
   * Every {@code rowsEach}-th key, from one pass over the index.
   */
  private List<KeyBound> countedBounds(SourceTable table, List<SourceColumn> key, long rowsEach)
      throws SQLException {
    String names =
        key.stream()
            .map(column -> SqlServerSession.quote(column.name()))
            .collect(Collectors.joining(", "));
    String sql =
        "SELECT "
            + names
            + (" FROM (SELECT " + names + ", ROW_NUMBER() OVER (ORDER BY " + names + ")")
            + (" AS [__$row] FROM " + table.quotedName() + ") AS numbered")
            + (" WHERE [__$row] % " + rowsEach + " = 0 ORDER BY [__$row]");
    return session.list(
        sql,
        row -> {
          List<Object> values = new ArrayList<>();
          for (SourceColumn column : key) {
            ValueReader reader = ValueReader.of(column.type(), column.type());
            values.add(requireNonNull(reader.read(row, values.size() + 1)));
          }
          return new KeyBound(key, values);
        });
  }
}
