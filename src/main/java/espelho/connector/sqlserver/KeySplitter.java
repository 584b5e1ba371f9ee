package espelho.connector.sqlserver;

import static espelho.connector.sqlserver.ResultType.INTEGER;
import static espelho.connector.sqlserver.ResultType.TABLE_COLUMNS;
import static espelho.connector.sqlserver.SqlServerSession.quote;
import static java.util.stream.Collectors.joining;

import espelho.model.SourceColumn;
import espelho.model.SourceTable;
import espelho.model.SourceTable.KeyColumn;
import espelho.model.SourceTypeCategory;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Splits a table into chunks along its {@link SourceTable#chunkKey}, for loads, query sources and
 * {@code verify}. Reads that index at most once, and runs no statement for a small table.
 *
 * @param filter the rows whose keys may be read as bounds. The ranges still cover all rows
 */
public record KeySplitter(SqlServerSession session, int chunkRows, RowFilter filter) {
  private static final SourceStatement KEY_RANGE =
      SourceStatement.of("key range", INTEGER, INTEGER);
  private static final SourceStatement CHUNK_BOUNDS =
      SourceStatement.of("chunk bounds", TABLE_COLUMNS);

  /** Every checkpoint of the load lists every chunk, so a huge table gets larger ones. */
  private static final int MAX_CHUNKS = BoundOrder.MAX_BOUNDS;

  /** How many times its share of rows an evenly spaced chunk may hold at worst. */
  private static final int MAX_SKEW = 2;

  public KeySplitter(SqlServerSession session, int chunkRows) {
    this(session, chunkRows, RowFilter.NONE);
  }

  /**
   * One or more ranges, such that each row is in exactly one. Splits only on the key's leading
   * columns that are {@code safe}. A row whose value there is updated can move to a range that has
   * been read, so the caller must learn of it in another way.
   */
  public List<KeyRange> ranges(SourceTable table, Predicate<SourceColumn> safe)
      throws SQLException {
    List<KeyColumn> key =
        table.chunkKey().stream()
            .takeWhile(part -> KeyBound.supports(part.column()) && safe.test(part.column()))
            .toList();
    List<KeyRange> ranges = new ArrayList<>();
    KeyBound from = null;
    for (KeyBound bound : bounds(table, key)) {
      ranges.add(KeyRange.between(from, bound));
      from = bound;
    }
    ranges.add(KeyRange.between(from, null));
    // Nothing lies below a bound of NULLs.
    ranges.removeIf(range -> range.seeks().isEmpty());
    return ranges;
  }

  private List<KeyBound> bounds(SourceTable table, List<KeyColumn> key) throws SQLException {
    long rows = table.estimatedRows();
    long rowsEach = Math.max(chunkRows, rows / MAX_CHUNKS + 1);
    if (key.isEmpty() || rows <= rowsEach) {
      return List.of();
    }
    SourceColumn first = key.get(0).column();
    List<KeyBound> even =
        first.kind() == SourceTypeCategory.INTEGER && table.uniqueKeys().contains(List.of(first))
            ? evenBounds(table, first, (rows + rowsEach - 1) / rowsEach)
            : List.of();
    return even.isEmpty() ? BoundOrder.sort(session, sample(table, key, rowsEach)) : even;
  }

  /**
   * Equally spaced bounds of a unique integer, which need no scan. None unless its values are dense
   * enough that, wherever the gaps are, no chunk can be much too large.
   */
  private List<KeyBound> evenBounds(SourceTable table, SourceColumn column, long chunks)
      throws SQLException {
    String name = quote(column.name());
    String sql = "SELECT MIN(%s), MAX(%s) FROM %s".formatted(name, name, quote(table.name()));
    long[] ends =
        session.list(KEY_RANGE, sql, row -> new long[] {row.getLong(1), row.getLong(2)}).get(0);
    // An overflow makes it zero or negative.
    long width = ends[1] - ends[0] + 1;
    if (width < chunks || width > MAX_SKEW * table.estimatedRows()) {
      return List.of();
    }
    return LongStream.range(1, chunks)
        .mapToObj(i -> new KeyBound(List.of(column), List.of(ends[0] + width * i / chunks), false))
        .toList();
  }

  /** Every {@code rowsEach}-th key, from one pass over the index in its own order. */
  private List<KeyBound> sample(SourceTable table, List<KeyColumn> key, long rowsEach)
      throws SQLException {
    List<SourceColumn> columns = key.stream().map(KeyColumn::column).toList();
    // Each partition has its own order, so asking for one would sort the whole table.
    String order =
        table.partitioned()
            ? "(SELECT NULL)"
            : key.stream()
                .map(part -> quote(part.column().name()) + (part.descending() ? " DESC" : ""))
                .collect(joining(", "));
    String sql =
        ("SELECT " + ValueReader.selectList(columns))
            + (" FROM (SELECT " + quote(columns) + ", ROW_NUMBER() OVER (ORDER BY " + order + ")")
            + (" AS [__$row] FROM " + quote(table.name()) + filter.where() + ") AS numbered")
            + (" WHERE [__$row] % " + rowsEach + " = 0");
    List<KeyBound> found =
        session.list(
            filter.in(CHUNK_BOUNDS),
            sql,
            row -> {
              List<@Nullable Object> values = new ArrayList<>();
              for (SourceColumn column : columns) {
                int index = values.size() + 1;
                values.add(ValueReader.of(row, index, column).read(row, index));
              }
              return new KeyBound(columns, values, false);
            });
    // The table may have outgrown its estimate.
    int step = found.size() / MAX_CHUNKS + 1;
    return IntStream.range(0, found.size())
        .filter(i -> i % step == 0)
        .mapToObj(found::get)
        .toList();
  }
}
