package espelho.connector.postgres.write;

import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.ColumnNameRules;
import espelho.model.EspelhoException;
import espelho.model.IdentifierNames;
import espelho.model.SourceEvent;
import java.nio.charset.StandardCharsets;
import java.sql.SQLException;
import java.util.Collection;
import java.util.List;
import java.util.Locale;

/** Adds a source's new columns to a target table, for {@code schema_changes: add_columns}. */
final class ColumnAddition {

  /** PostgreSQL truncates longer names, and the field would then never match its column. */
  private static final int MAX_NAME_BYTES = 63;

  private ColumnAddition() {}

  /** Alters a live table and, during a staged load, its staging table. */
  static void add(
      PostgresSession session,
      List<CatalogTable> tables,
      ColumnNameRules rules,
      Collection<SourceEvent.NewColumn> wanted)
      throws SQLException {

    for (CatalogTable table : tables) {
      for (SourceEvent.NewColumn column : wanted) {
        if (rules.candidates(column.field(), table.targetColumns()).isEmpty()) {
          String name = SqlNames.quote(name(column, rules));
          session.execute(
              "alter table %s add %s %s"
                  .formatted(SqlNames.quote(table.name()), name, column.type()));
        }
      }
    }
  }

  private static String name(SourceEvent.NewColumn column, ColumnNameRules rules) {
    String name =
        rules.snakeCase()
            ? IdentifierNames.snakeCase(column.field())
            : column.field().toLowerCase(Locale.ROOT);
    if (name.getBytes(StandardCharsets.UTF_8).length > MAX_NAME_BYTES) {
      throw new EspelhoException(
          EspelhoException.Kind.MISCONFIGURED,
          "The new column %s of %s has a name longer than PostgreSQL allows. Add a column for it yourself and name that under columns, or list it under exclude_columns."
              .formatted(column.field(), column.table()));
    }
    return name;
  }
}
