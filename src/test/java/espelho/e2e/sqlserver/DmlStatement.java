package espelho.e2e.sqlserver;

import java.util.List;
import java.util.Map;

/**
 * One statement. A value is null, an integer, bytes, a {@link VariantValue}, or text to convert.
 */
sealed interface DmlStatement {

  TestTableDefinition table();

  record Insert(TestTableDefinition table, Map<String, Object> row) implements DmlStatement {}

  record Update(TestTableDefinition table, List<Object> key, String column, Object value)
      implements DmlStatement {}

  /** {@code SET column = column + amount}, in every row. */
  record Add(TestTableDefinition table, String column, int amount) implements DmlStatement {}

  record Delete(TestTableDefinition table, List<Object> key) implements DmlStatement {}

  /** A value for a {@code sql_variant}, with the type that it has in there. */
  record VariantValue(String type, String text) {}
}
