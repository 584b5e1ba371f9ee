package espelho.ops.verify;

import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.write.LockedTables;
import espelho.model.TableBinding;
import espelho.ops.InspectedPipeline;
import java.sql.SQLException;
import java.util.List;

/**
 * Runs a repair's writes in transactions that check the table's definition and claim before
 * committing.
 */
record RepairTransactions(InspectedPipeline inspected, LockedTables tables) {

  /** Commits the work only if the table is unchanged, still this pipeline's, and not sealed. */
  <T> T commit(TableBinding table, PostgresSession.Work<T> work) throws SQLException {
    return tables.transaction(
        inspected.session(),
        List.of(table.source()),
        () -> {
          T result = work.run();
          inspected.claims(List.of(table)).requireWritable();
          return result;
        });
  }
}
