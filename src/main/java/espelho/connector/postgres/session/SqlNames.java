package espelho.connector.postgres.session;

import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.write.BatchColumn;
import espelho.model.ColumnType;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import java.util.Collection;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Quotes names, which is the only way that a name enters a statement. */
public final class SqlNames {
  private SqlNames() {}

  public static String quote(String name) {
    return '"' + name.replace("\"", "\"\"") + '"';
  }

  public static String quote(TableName name) {
    return quote(name.schema()) + "." + quote(name.name());
  }

  public static String columns(List<TargetColumn> columns) {
    return join(columns, ", ", column -> quote(column.name()));
  }

  /** Compares two values as the column's index does; the right one is of its base type. */
  public static String equal(CatalogTable.Column column, String left, String right) {
    ColumnType type = column.target().type();
    if (type.isEnum()) {
      // A domain over an enum has no operator of its own.
      return "%s::%s operator(pg_catalog.=) %s".formatted(left, quote(column.baseType()), right);
    }
    String schema = type.name().equals("citext") ? quote(column.baseType().schema()) : "pg_catalog";
    return "%s operator(%s.=) %s".formatted(left, schema, right);
  }

  /** Reads the encoder's text as the column's base type. */
  public static String fromText(CatalogTable.Column column, String text) {
    return text
        + (BatchColumn.isMoney(column) ? "::pg_catalog.numeric::" : "::")
        + quote(column.baseType());
  }

  public static <T> String join(Collection<T> things, String separator, Function<T, String> text) {
    return things.stream().map(text).collect(Collectors.joining(separator));
  }
}
