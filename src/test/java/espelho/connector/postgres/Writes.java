package espelho.connector.postgres;

import espelho.commit.BlockedRowWait;
import espelho.commit.CommitTarget.Written;
import espelho.model.Batch;
import espelho.model.TableName;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Writes that let no row wait, and store no commit record. */
final class Writes {
  private Writes() {}

  static Map<TableName, Written> load(PostgresTarget target, List<Batch> batches) {
    return target.load(batches, BlockedRowWait.NONE).written();
  }

  static Map<TableName, Written> apply(PostgresTarget target, List<List<Batch>> steps) {
    return target.apply(steps, BlockedRowWait.NONE, outcome -> Optional.empty()).written();
  }
}
