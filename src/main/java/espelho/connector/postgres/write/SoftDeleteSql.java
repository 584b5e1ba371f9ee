package espelho.connector.postgres.write;

import espelho.connector.postgres.catalog.CatalogTable;
import espelho.model.TableMode;

/**
 * The SQL that marks rows as deleted, and brings them back. The table is {@code t}; a null counts
 * as active.
 */
public final class SoftDeleteSql {
  public static final String ACTIVE = "t." + TableMode.IS_ACTIVE.name() + " is not false";

  private SoftDeleteSql() {}

  /** Marks every active row. A caller may narrow that by appending {@code and ...}. */
  public static String deactivateAll(CatalogTable table) {
    return "update %s t set %s = false, %s = pg_catalog.now() where %s"
        .formatted(table.only(), TableMode.IS_ACTIVE.name(), TableMode.DELETED_AT.name(), ACTIVE);
  }

  /** For a batch of keys and their times. A row that is already inactive keeps its time. */
  static BatchStatements.Bound deactivate(BatchStatements statements) {
    return statements.update(
        statements.slots().stream().filter(slot -> !statements.key().contains(slot)).toList(),
        ACTIVE);
  }

  /** A load row is ignored only where an active row has its key. */
  static BatchStatements.Bound revive(BatchStatements statements) {
    return statements.update(statements.updatable(), "not (" + ACTIVE + ")");
  }
}
