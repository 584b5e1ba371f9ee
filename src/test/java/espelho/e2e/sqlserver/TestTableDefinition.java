package espelho.e2e.sqlserver;

import java.util.Arrays;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * A source table's definition.
 *
 * @param columns each column's T-SQL type by its name, in order
 */
record TestTableDefinition(
    String schema, String name, List<String> key, Map<String, String> columns) {

  /** The key is comma-separated, and each column is written {@code name: type}. */
  static TestTableDefinition of(String qualifiedName, String key, String... columns) {
    String[] name = qualifiedName.split("\\.", 2);
    Map<String, String> types = new LinkedHashMap<>();
    for (String column : columns) {
      String[] parts = column.split(": ", 2);
      types.put(parts[0], parts[1]);
    }
    return new TestTableDefinition(name[0], name[1], List.of(key.split(", ")), types);
  }

  String qualifiedName() {
    return schema + "." + name;
  }

  /** Values go to the columns in order; the columns after them are left out. */
  DmlStatement insert(Object... values) {
    Map<String, Object> row = new LinkedHashMap<>();
    Iterator<String> names = columns.keySet().iterator();
    Arrays.stream(values).forEach(value -> row.put(names.next(), value));
    return new DmlStatement.Insert(this, row);
  }

  DmlStatement set(String column, Object value, Object... ofKey) {
    return new DmlStatement.Update(this, List.of(ofKey), column, value);
  }

  DmlStatement addToEvery(String column, int amount) {
    return new DmlStatement.Add(this, column, amount);
  }

  DmlStatement delete(Object... ofKey) {
    return new DmlStatement.Delete(this, List.of(ofKey));
  }
}
