package espelho.lab.sqlserver.engine;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A table's rows in clustered index order. ALTER TABLE builds a new instance, so a running scan
 * finishes on the old one, as if the ALTER had waited for it.
 *
 * <p>Row arrays are never modified. Each has one extra slot after its columns: the row number,
 * which orders a heap.
 */
public final class RowStorage {
  private static final int ROWS_PER_LOCK = 512;

  /** Sentinels in a search row, which sort below or above every value. */
  private enum Edge {
    LOW,
    HIGH
  }

  private final Database database;
  private final List<Column> columns;
  private final List<Integer> key;
  private final NavigableSet<Object[]> rows;
  private final List<NavigableSet<Object[]>> otherIndexes = new ArrayList<>();

  RowStorage(Database database, List<Column> columns, List<TableIndex> indexes) {
    this.database = database;
    this.columns = List.copyOf(columns);
    key = indexes.isEmpty() ? List.of() : positions(indexes.get(0));
    rows = new TreeSet<>(orderBy(key.isEmpty() ? List.of(columns.size()) : key));
    indexes.stream()
        .skip(1)
        .forEach(index -> otherIndexes.add(new TreeSet<>(orderBy(positions(index)))));
  }

  public List<Column> columns() {
    return columns;
  }

  /** The positions of the columns that order the rows; none for a heap. */
  public List<Integer> key() {
    return key;
  }

  public int position(String column) {
    for (int i = 0; i < columns.size(); i++) {
      if (columns.get(i).name().equalsIgnoreCase(column)) {
        return i;
      }
    }
    throw new SqlError(207, "Invalid column name '" + column + "'.");
  }

  public Stream<Object[]> scan() {
    return scan(null, null, false);
  }

  /**
   * The rows whose first key column lies between the bounds, inclusive; null is no bound. As under
   * READ COMMITTED, a scan sees only committed rows, but other transactions commit while it runs.
   */
  public Stream<Object[]> scan(@Nullable Object low, @Nullable Object high, boolean descending) {
    Object[] first = searchRow(low, Edge.LOW);
    Object[] last = searchRow(high, Edge.HIGH);
    if (rows.comparator().compare(first, last) > 0) {
      return Stream.empty();
    }
    NavigableSet<Object[]> range = rows.subSet(first, true, last, true);
    NavigableSet<Object[]> ordered = descending ? range.descendingSet() : range;
    if (database.allowsSnapshotIsolation()) {
      return page(ordered, Integer.MAX_VALUE).stream();
    }
    return Stream.iterate(
            page(ordered, 8),
            page -> !page.isEmpty(),
            page -> page(ordered.tailSet(page.get(page.size() - 1), false), ROWS_PER_LOCK))
        .flatMap(List::stream);
  }

  int size() {
    synchronized (database) {
      return rows.size();
    }
  }

  Optional<Object[]> find(List<?> keyValues) {
    if (key.isEmpty() || keyValues.size() != key.size()) {
      throw new IllegalArgumentException("The table's key has " + key.size() + " columns.");
    }
    Object[] wanted = new Object[columns.size()];
    for (int i = 0; i < key.size(); i++) {
      wanted[key.get(i)] = TypeConversions.store(keyValues.get(i), columns.get(key.get(i)).type());
    }
    synchronized (database) {
      return Optional.ofNullable(rows.ceiling(wanted)).filter(row -> sameKey(row, wanted));
    }
  }

  boolean sameKey(Object[] left, Object[] right) {
    return rows.comparator().compare(left, right) == 0;
  }

  void add(Object[] row) {
    if (otherIndexes.stream().anyMatch(index -> index.contains(row)) || !rows.add(row)) {
      throw new SqlError(2627, "Violation of a unique constraint. Cannot insert duplicate key.");
    }
    otherIndexes.forEach(index -> index.add(row));
  }

  void remove(Object[] row) {
    rows.remove(row);
    otherIndexes.forEach(index -> index.remove(row));
  }

  Map<String, Object> toMap(Object[] row) {
    Map<String, Object> values = new LinkedHashMap<>();
    for (int i = 0; i < columns.size(); i++) {
      values.put(columns.get(i).name(), row[i]);
    }
    return values;
  }

  private List<Object[]> page(NavigableSet<Object[]> range, int size) {
    List<Object[]> page = new ArrayList<>();
    synchronized (database) {
      for (Iterator<Object[]> next = range.iterator(); page.size() < size && next.hasNext(); ) {
        page.add(next.next());
      }
    }
    return page;
  }

  private Object[] searchRow(@Nullable Object bound, Edge edge) {
    Object[] row = new Object[columns.size() + 1];
    Arrays.fill(row, edge);
    if (bound != null) {
      row[key.get(0)] = bound;
    }
    return row;
  }

  private List<Integer> positions(TableIndex index) {
    return index.columns().stream().map(this::position).toList();
  }

  private static Comparator<Object[]> orderBy(List<Integer> positions) {
    int[] slots = positions.stream().mapToInt(Integer::intValue).toArray();
    return (left, right) -> {
      int order = 0;
      for (int i = 0; i < slots.length && order == 0; i++) {
        Object a = left[slots[i]];
        Object b = right[slots[i]];
        order =
            a instanceof Edge || b instanceof Edge
                ? rank(a) - rank(b)
                : ValueOrdering.compare(a, b);
      }
      return order;
    };
  }

  private static int rank(Object value) {
    return value == Edge.LOW ? -1 : value == Edge.HIGH ? 1 : 0;
  }
}
