package espelho.tools.verify;

import espelho.model.TableBinding;
import espelho.postgres.CatalogueTable;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;

/** A source that can be queried, and what is known of how far its replica has come. */
interface Counterpart extends AutoCloseable {
  /** Why this table's target is not meant to equal it, if it is not. */
  Optional<String> incomparable(TableBinding table);

  /**
   * Begins a table's comparison.
   *
   * @param report takes anything that limits what the comparison shows
   * @throws Doubt if it cannot be compared now
   */
  Original open(TableBinding table, CatalogueTable target, TableReport report) throws SQLException;

  /** Waits, if a job is running, until the target has all that the source has now. */
  void letReplicaPass();

  /**
   * Withdraws the warnings that these tables, which have been compared, may lack rows or values.
   */
  void noteWhole(List<TableReport> tables) throws SQLException;

  @Override
  void close();
}
