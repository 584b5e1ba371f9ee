package espelho.ops.verify;

import espelho.connector.postgres.catalog.CatalogTable;
import espelho.model.TableBinding;
import espelho.ops.InspectedPipeline;
import espelho.ops.ProgressListener;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;

/** A source that can be queried, and what is known of how far its replica has come. */
public interface ComparisonSource extends AutoCloseable {
  /** Connects to a pipeline's source. Each type of source that can be compared supplies one. */
  @FunctionalInterface
  interface Factory {
    ComparisonSource open(InspectedPipeline inspected, ProgressListener listener);
  }

  /** Why this table's target is not meant to equal it, if it is not. */
  Optional<String> incomparable(TableBinding table);

  /**
   * Begins a table's comparison.
   *
   * @param report takes anything that limits what the comparison shows
   * @throws InconclusiveException if it cannot be compared now
   */
  ComparisonTable open(TableBinding table, CatalogTable target, TableReport report)
      throws SQLException;

  /** Waits, if a job is running, until the target has all that the source has now. */
  void letReplicaPass();

  /**
   * Withdraws the warnings that these tables, which have been compared, may lack rows or values.
   */
  void noteWhole(List<TableReport> tables) throws SQLException;

  @Override
  void close();
}
