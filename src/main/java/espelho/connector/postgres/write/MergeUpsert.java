package espelho.connector.postgres.write;

import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.Batch;
import espelho.model.TargetColumn;
import espelho.model.WireType;
import java.sql.SQLException;
import java.util.List;

/**
 * Upserts a large batch with {@code MERGE}, which avoids the row lock before each update and the
 * speculative insert of {@code ON CONFLICT}.
 */
final class MergeUpsert {
  private static final int FIRST_VERSION = 15;

  /** A smaller batch gains too little to pay for the extra statements. */
  static final int MIN_ROWS = 1000;

  /**
   * Planner settings that are turned off, so that each row probes the key's index. With stale
   * statistics, the planner might scan the whole table for each batch, or for each row.
   */
  private static final List<String> OTHER_PLANS =
      List.of("enable_hashjoin", "enable_mergejoin", "enable_material", "enable_seqscan");

  private MergeUpsert() {}

  static boolean isApplicable(
      PostgresSession session, CatalogTable table, BatchStatements statements, Batch batch)
      throws SQLException {
    return batch.rows() >= MIN_ROWS
        && session.majorVersion() >= FIRST_VERSION
        && statements.replacesWholeRows()
        && isPlain(table)
        && isSureToUseKeyIndex(statements.key());
  }

  /** In the first releases of PostgreSQL 15, MERGE could leave a generated column uncomputed. */
  private static boolean isPlain(CatalogTable table) {
    return table.kind() == 'r' && table.targetColumns().stream().noneMatch(TargetColumn::generated);
  }

  /**
   * A text key's index may have a collation that the join cannot use, and a key of several columns
   * could be looked up in another index, on just one of them.
   */
  private static boolean isSureToUseKeyIndex(List<BatchColumn> key) {
    return key.size() == 1 && key.get(0).isNative() && key.get(0).wireType() != WireType.TEXT;
  }

  /** Takes one round trip, and returns how many rows it wrote. */
  static long upsert(PostgresSession session, BatchStatements statements, Batch batch)
      throws SQLException {
    BatchStatements.BoundStatement merge = statements.merge();
    String script =
        String.join(";", statements.requireKeyIndex(), plans("off"), merge.sql(), plans("default"));
    return session.executeScript(script, merge.parameters(batch));
  }

  private static String plans(String value) {
    return SqlNames.join(OTHER_PLANS, ";", name -> "set local " + name + " = " + value);
  }
}
