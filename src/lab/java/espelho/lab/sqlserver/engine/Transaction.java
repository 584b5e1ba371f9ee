package espelho.lab.sqlserver.engine;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The statements of one transaction. Values are converted to the columns' types as T-SQL would. */
public final class Transaction {
  private final Database database;
  private final List<LoggedChange> changes = new ArrayList<>();
  private final Deque<Runnable> undo = new ArrayDeque<>();
  private @Nullable Long reservedRowVersion;

  Transaction(Database database, @Nullable Long reservedRowVersion) {
    this.database = database;
    this.reservedRowVersion = reservedRowVersion;
  }

  /** Takes a value for every column except computed, identity and rowversion ones. */
  public void insert(Table table, Object... values) {
    List<Column> columns = table.columns();
    long expected = columns.stream().filter(column -> !column.generated()).count();
    if (values.length != expected) {
      throw new SqlError(
          213, table.name() + " takes " + expected + " values, not " + values.length + ".");
    }
    Object[] row = newRow(table);
    for (int i = 0, next = 0; i < columns.size(); i++) {
      if (!columns.get(i).generated()) {
        row[i] = values[next++];
      }
    }
    insertRow(table, complete(table, row));
  }

  /** Columns that are left out get their defaults. */
  public void insertNamed(Table table, Map<String, ?> values) {
    insertRow(table, assign(table, newRow(table), values));
  }

  /** Returns whether the row exists. */
  public boolean update(Table table, List<?> key, Map<String, ?> values) {
    return updateRows(
            table,
            table.storage().find(key).stream().toList(),
            row -> values,
            KeyChangeOrder.INTERLEAVED)
        > 0;
  }

  /** One UPDATE statement, so keys need be unique only at its end. Returns the number of rows. */
  public int updateWhere(
      Table table,
      Predicate<Map<String, Object>> where,
      Function<Map<String, Object>, Map<String, ?>> set,
      KeyChangeOrder order) {
    return updateRows(table, matching(table, where), set, order);
  }

  /** Returns whether the row existed. */
  public boolean delete(Table table, Object... key) {
    return deleteRows(table, table.storage().find(Arrays.asList(key)).stream().toList()) > 0;
  }

  public int deleteWhere(Table table, Predicate<Map<String, Object>> where) {
    return deleteRows(table, matching(table, where));
  }

  List<LoggedChange> changes() {
    return changes;
  }

  void rollBack() {
    undo.forEach(Runnable::run);
  }

  private void insertRow(Table table, Object[] row) {
    add(table.storage(), row);
    log(table, database.nextLsn(), null, row);
  }

  private int deleteRows(Table table, List<Object[]> rows) {
    for (Object[] row : rows) {
      remove(table.storage(), row);
      log(table, database.nextLsn(), row, null);
    }
    return rows.size();
  }

  private int updateRows(
      Table table,
      List<Object[]> before,
      Function<Map<String, Object>, Map<String, ?>> set,
      KeyChangeOrder order) {
    RowStorage storage = table.storage();
    List<Object[]> after =
        before.stream()
            .map(row -> assign(table, row.clone(), set.apply(storage.toMap(row))))
            .toList();
    before.forEach(row -> remove(storage, row));
    after.forEach(row -> add(storage, row));
    List<Runnable> inserts = new ArrayList<>();
    for (int i = 0; i < before.size(); i++) {
      Lsn sequence = database.nextLsn();
      Object[] row = after.get(i);
      if (storage.sameKey(before.get(i), row)) {
        log(table, sequence, before.get(i), row);
      } else {
        log(table, sequence, before.get(i), null);
        inserts.add(
            () ->
                log(
                    table,
                    order == KeyChangeOrder.INTERLEAVED ? sequence : database.nextLsn(),
                    null,
                    row));
      }
    }
    inserts.forEach(Runnable::run);
    return before.size();
  }

  private void add(RowStorage storage, Object[] row) {
    storage.add(row);
    undo.push(() -> storage.remove(row));
  }

  private void remove(RowStorage storage, Object[] row) {
    storage.remove(row);
    undo.push(() -> storage.add(row));
  }

  private void log(
      Table table, Lsn sequence, Object @Nullable [] before, Object @Nullable [] after) {
    if (database.cdc().tracks(table)) {
      changes.add(
          new LoggedChange(table, table.columns(), sequence, changes.size() + 1, before, after));
    }
  }

  private static List<Object[]> matching(Table table, Predicate<Map<String, Object>> where) {
    RowStorage storage = table.storage();
    return storage.scan().filter(row -> where.test(storage.toMap(row))).toList();
  }

  private static Object[] newRow(Table table) {
    List<Column> columns = table.columns();
    Object[] row = new Object[columns.size() + 1];
    Long number = table.nextRowNumber();
    for (int i = 0; i < columns.size(); i++) {
      row[i] = columns.get(i).identity() ? number : columns.get(i).defaultValue();
    }
    row[columns.size()] = number;
    return row;
  }

  private Object[] assign(Table table, Object[] row, Map<String, ?> values) {
    values.forEach((column, value) -> row[table.storage().position(column)] = value);
    return complete(table, row);
  }

  private Object[] complete(Table table, Object[] row) {
    List<Column> columns = table.columns();
    for (int i = 0; i < columns.size(); i++) {
      Column column = columns.get(i);
      if (!column.computed()) {
        row[i] =
            column.toStoredValue(
                column.type().kind() == TypeKind.TIMESTAMP ? (Object) nextRowVersion() : row[i]);
      }
    }
    for (int i = 0; i < columns.size(); i++) {
      Column column = columns.get(i);
      if (column.computed()) {
        row[i] = column.toStoredValue(column.formula().apply(table.storage().toMap(row)));
      }
    }
    return row;
  }

  private long nextRowVersion() {
    long version = reservedRowVersion != null ? reservedRowVersion : database.nextRowVersion();
    reservedRowVersion = null;
    return version;
  }
}
