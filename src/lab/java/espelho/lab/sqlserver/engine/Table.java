package espelho.lab.sqlserver.engine;

import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/** A table of the stand-in. Tests use it to read rows, change single rows and alter columns. */
public final class Table {
  private final Database database;
  private final String schema;
  private final String name;
  private final int objectId;
  private final LocalDateTime created;
  private final List<TableIndex> indexes;
  private volatile RowStorage storage;
  private volatile LocalDateTime modified;
  private int lastColumnId;
  private long lastRowNumber;

  Table(
      Database database,
      String schema,
      String name,
      List<Column> columns,
      List<TableIndex> indexes) {
    this.database = database;
    this.schema = schema;
    this.name = name;
    this.indexes = List.copyOf(indexes);
    objectId = database.nextObjectId();
    created = database.clock().local();
    modified = created;
    storage = new RowStorage(database, columns, indexes);
    lastColumnId = columns.size();
  }

  public String schema() {
    return schema;
  }

  public String name() {
    return name;
  }

  public int objectId() {
    return objectId;
  }

  public LocalDateTime created() {
    return created;
  }

  public LocalDateTime modified() {
    return modified;
  }

  public List<TableIndex> indexes() {
    return indexes;
  }

  public RowStorage storage() {
    return storage;
  }

  public List<Column> columns() {
    return storage.columns();
  }

  /** The primary key, or else the first unique index. */
  public List<String> keyColumns() {
    return indexes.isEmpty() ? List.of() : indexes.get(0).columns();
  }

  public int rowCount() {
    return storage.size();
  }

  /** A consistent snapshot of all rows, in key order. */
  public List<Map<String, Object>> rows() {
    synchronized (database) {
      return storage.scan().map(storage::toMap).toList();
    }
  }

  public Optional<Map<String, Object>> row(Object... key) {
    RowStorage current = storage;
    return current.find(Arrays.asList(key)).map(current::toMap);
  }

  public Lsn insert(Object... values) {
    return database.transaction(tx -> tx.insert(this, values));
  }

  public Lsn update(List<?> key, Map<String, ?> values) {
    return database.transaction(tx -> tx.update(this, key, values));
  }

  public Lsn delete(Object... key) {
    return database.transaction(tx -> tx.delete(this, key));
  }

  /** Existing rows get the default only if the column is NOT NULL. No change is captured. */
  public void addColumn(String column, String definition) {
    alter(
        "ADD [" + column + "] " + definition,
        columns -> columns.add(Column.of(++lastColumnId, column, definition)));
  }

  public void dropColumn(String column) {
    alter("DROP COLUMN [" + column + "]", columns -> columns.remove(storage.position(column)));
  }

  /** Changes the column's type and nullability, in the table's change tables too. */
  public void alterColumn(String column, String definition) {
    Column wanted = Column.of(0, column, definition);
    alter(
        "ALTER COLUMN [" + column + "] " + definition,
        columns -> {
          int position = storage.position(column);
          columns.set(position, columns.get(position).with(wanted.type(), wanted.nullable()));
        });
  }

  /** The last identity value given out, or 0. */
  public long lastIdentity() {
    return lastRowNumber;
  }

  long nextRowNumber() {
    return ++lastRowNumber;
  }

  private void alter(String clause, Consumer<List<Column>> change) {
    synchronized (database) {
      List<Column> columns = new ArrayList<>(columns());
      change.accept(columns);
      rebuild(columns);
      database.cdc().onAlterTable(this, "ALTER TABLE [" + schema + "].[" + name + "] " + clause);
    }
  }

  void rebuild(List<Column> columns) {
    List<Integer> oldIds = columns().stream().map(Column::id).toList();
    RowStorage rebuilt = new RowStorage(database, columns, indexes);
    storage
        .scan()
        .forEach(
            old -> {
              Object[] row = new Object[columns.size() + 1];
              for (int i = 0; i < columns.size(); i++) {
                Column column = columns.get(i);
                int from = oldIds.indexOf(column.id());
                row[i] =
                    column.toStoredValue(
                        from >= 0 ? old[from] : column.nullable() ? null : column.defaultValue());
              }
              row[columns.size()] = old[old.length - 1];
              rebuilt.add(row);
            });
    storage = rebuilt;
    modified = database.clock().local();
  }

  /** Returns an action that restores the table's current contents. */
  Runnable backUp() {
    List<Column> columns = columns();
    List<Object[]> rows = storage.scan().toList();
    long rowNumber = lastRowNumber;
    return () -> {
      RowStorage restored = new RowStorage(database, columns, indexes);
      rows.forEach(restored::add);
      storage = restored;
      lastRowNumber = rowNumber;
    };
  }
}
