package espelho.connector.postgres;

import espelho.commit.target.BlockedRowWaitPolicy;
import espelho.model.Batch;
import espelho.model.TableName;
import espelho.model.WriteCounts;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Writes that reject blocked rows at once, and store no commit record. */
final class PlainTargetWrites {
  private PlainTargetWrites() {}

  static Map<TableName, WriteCounts> load(PostgresTarget target, List<Batch> batches) {
    return target.load(batches, BlockedRowWaitPolicy.NONE).written();
  }

  static Map<TableName, WriteCounts> apply(PostgresTarget target, List<List<Batch>> steps) {
    return target.apply(steps, BlockedRowWaitPolicy.NONE, outcome -> Optional.empty()).written();
  }
}
