package espelho.query.store;

import espelho.connector.postgres.catalog.CatalogTable.Column;
import espelho.query.plan.QueryTable;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * What a run's rows stand for.
 *
 * @param wide they were read without a lower bound, so each key's newest version is among them
 * @param replaces a key that is not among them has vanished
 * @param period they are this period's copy, and say nothing of the others
 */
public record RunScope(boolean wide, boolean replaces, @Nullable String period) {

  /** Holds for the rows that they stand for, whose values the function spells. */
  String condition(QueryTable table, Function<Column, String> value) {
    Column column = table.columns().period();
    return column == null || period == null
        ? "true"
        : column.equalTo(value.apply(column), literal(period) + "::" + column.quotedBaseType());
  }

  /** Reads alike whatever {@code standard_conforming_strings} says. */
  static String literal(String text) {
    return "E'" + text.replace("\\", "\\\\").replace("'", "''") + "'";
  }
}
