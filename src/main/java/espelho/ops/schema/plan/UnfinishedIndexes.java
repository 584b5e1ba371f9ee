package espelho.ops.schema.plan;

import espelho.connector.postgres.index.IndexCatalog;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.TableName;
import java.sql.SQLException;

/**
 * Tells the index that a failed concurrent build leaves from other invalid ones, which are kept.
 */
public final class UnfinishedIndexes {
  private UnfinishedIndexes() {}

  public static boolean isAbandoned(PostgresSession session, TableName index) throws SQLException {
    return session.exists(
        "pg_index i join pg_class c on c.oid = i.indexrelid where c.oid = to_regclass(?) and "
            + IndexCatalog.ABANDONED,
        SqlNames.quote(index));
  }

  public static String drop(TableName index) {
    return "DROP INDEX CONCURRENTLY IF EXISTS " + SqlNames.quote(index);
  }
}
