package espelho.connector.postgres.catalog;

import espelho.connector.postgres.catalog.CatalogTable.Column;
import espelho.model.ColumnType;

/** SQL that prints a target column's values in full. */
public final class ColumnText {
  private ColumnText() {}

  /** SQL for the text of the value that the column would hold, given the encoder's text. */
  public static String stored(Column column, String text) {
    String value = column.fromText(text) + "::" + column.target().type().declared();
    return printable(column, value) + "::pg_catalog.text";
  }

  /** SQL for a column's value in a type that prints all of it: xml drops its declaration. */
  public static String printable(Column column, String value) {
    ColumnType type = column.target().type();
    if (type.element() != null && type.element().name().equals("xml")) {
      return value + "::pg_catalog.text[]";
    }
    return type.name().equals("xml") ? value + "::pg_catalog.text" : value;
  }
}
