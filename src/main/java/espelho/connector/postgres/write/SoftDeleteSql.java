package espelho.connector.postgres.write;

import espelho.connector.postgres.catalog.CatalogTable;
import espelho.model.TableMode;

/**
 * The SQL that deactivates and reactivates rows under {@code mode: soft_delete}. The table is
 * {@code t}, and a null flag counts as active.
 */
public final class SoftDeleteSql {
  public static final String ACTIVE = "t." + TableMode.IS_ACTIVE.name() + " is not false";

  private SoftDeleteSql() {}

  /** Deactivates every active row. A caller may narrow that by appending {@code and ...}. */
  public static String deactivateAll(CatalogTable table) {
    return "update %s t set %s = false, %s = pg_catalog.now() where %s"
        .formatted(table.only(), TableMode.IS_ACTIVE.name(), TableMode.DELETED_AT.name(), ACTIVE);
  }

  /** For a batch of keys and deletion times. A row that is already inactive keeps its time. */
  static BatchStatements.BoundStatement deactivate(BatchStatements statements) {
    return statements.update(
        statements.fields().stream().filter(field -> !statements.key().contains(field)).toList(),
        ACTIVE);
  }

  /** Overwrites inactive rows: a load row is ignored only if an active row has its key. */
  static BatchStatements.BoundStatement reactivate(BatchStatements statements) {
    return statements.update(statements.updatable(), "not (" + ACTIVE + ")");
  }
}
