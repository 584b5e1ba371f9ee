package espelho.postgres;

import espelho.commit.ConflictWait;
import espelho.commit.Target.Written;
import espelho.model.Batch;
import espelho.model.TableName;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Writes that let no row wait, and store no commit record. */
final class Writes {
  private Writes() {}

  static Map<TableName, Written> load(PostgresTarget target, List<Batch> batches) {
    return target.load(batches, ConflictWait.NONE).written();
  }

  static Map<TableName, Written> apply(PostgresTarget target, List<List<Batch>> steps) {
    return target.apply(steps, ConflictWait.NONE, outcome -> Optional.empty()).written();
  }
}
