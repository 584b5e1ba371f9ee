package espelho.connector.postgres.write;

import espelho.connector.postgres.catalog.CatalogTable.Column;
import espelho.connector.postgres.catalog.ColumnText;
import espelho.connector.postgres.session.BinaryArrayParameter;
import espelho.model.ColumnType;
import espelho.model.WireType;
import java.util.ArrayList;
import java.util.List;

/**
 * SQL for a row's values as bytes, by which rows are compared where a type has no equality or a
 * table has no key. NULL equals NULL, and 1.0 differs from 1.00.
 */
public final class RowImage {
  private RowImage() {}

  /** SQL for the SHA-256 of a {@link #record}. */
  public static String digest(List<Column> columns, String qualifier) {
    return "pg_catalog.sha256(" + record(columns, qualifier) + ")";
  }

  /**
   * SQL for a row's binary record: a count, then each type, length and value.
   *
   * @param qualifier such as {@code "t."}
   */
  public static String record(List<Column> columns, String qualifier) {
    List<String> fields = new ArrayList<>();
    for (Column column : columns) {
      String type = BinaryArrayParameter.typeName(comparedAs(column));
      String value = ColumnText.printable(column, qualifier + column.quoted());
      if (column.target().type().name().equals("bpchar") && !isPadded(column)) {
        // The cast to text would drop the trailing blanks.
        value = "pg_catalog.textin(pg_catalog.bpcharout(" + value + "))";
      }
      fields.add(value + "::pg_catalog." + type);
    }
    return "pg_catalog.record_send(row(" + String.join(", ", fields) + "))";
  }

  /** Whether trailing blanks come from the type, as in {@code char(n)}, and are not compared. */
  public static boolean isPadded(Column column) {
    ColumnType type = column.target().type();
    return type.name().equals("bpchar") && type.modifier() >= 0;
  }

  /** The type that a column's value is compared as. */
  public static WireType comparedAs(Column column) {
    WireType wire = column.target().type().wireType();
    return switch (wire) {
      case LITERAL, JSON, JSONB -> WireType.TEXT;
      default -> wire;
    };
  }
}
