package espelho.ops.schema.plan;

import espelho.commit.store.MarkerTableEntry;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.TablePhase;
import espelho.config.TableMapping;
import espelho.connector.postgres.check.ForeignKeyCheck;
import espelho.connector.postgres.index.DroppedIndex;
import espelho.connector.postgres.session.PostgresSession;
import espelho.model.TableName;
import espelho.ops.InspectedPipeline;
import espelho.ops.ToolProgressListener;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Decides what may run now. Before the seal, the pipeline must be able to go on afterwards.
 *
 * @param running a job may yet write, so it is false once the tables are sealed
 * @param loading the streamed source tables whose load is not complete
 * @param dropped the indexes that the job has dropped for loads, and has yet to build again
 * @param mayWriteAsReplica the role may set {@code session_replication_role}
 */
public record DdlTiming(
    boolean sealed,
    boolean running,
    Set<TableName> loading,
    List<DroppedIndex> dropped,
    boolean mayWriteAsReplica) {

  static DdlTiming of(InspectedPipeline inspected, ToolProgressListener progress)
      throws SQLException {
    Map<TableName, MarkerTableEntry> entries =
        inspected.replica().map(ReplicaState::tables).orElse(Map.of());
    Set<TableName> loading = new HashSet<>();
    for (TableMapping table : inspected.pipeline().tables()) {
      MarkerTableEntry entry = entries.get(table.source());
      boolean loaded =
          entry != null
              && entry.loadSuffix().equals(table.load().suffix())
              && entry.stage() == MarkerTableEntry.Stage.LIVE
              && entry.load().phase() != TablePhase.LOADING
              && !entry.load().backfilling();
      if (!table.isQueried() && !loaded) {
        loading.add(table.source());
      }
    }
    boolean sealed = inspected.isSealed();
    boolean running = !sealed && inspected.isRunningOrReconnecting(progress);
    try (PostgresSession trial = inspected.connect()) {
      return new DdlTiming(
          sealed,
          running,
          loading,
          inspected.droppedIndexes(),
          ForeignKeyCheck.tryBecomeReplica(trial));
    }
  }

  /** What has happened since that makes more DDL wait, if anything has. */
  public Optional<String> outdatedBy(InspectedPipeline inspected) {
    if (sealed) {
      return inspected.isSealed() ? Optional.empty() : Optional.of("The seal has been lifted.");
    }
    return !running && inspected.isRunning()
        ? Optional.of("The job has started.")
        : Optional.empty();
  }

  /** For an index that is built without blocking writers. */
  DdlWait besideJob(TableName source, TableName target) {
    // An index that seems to be missing may be one of those, even while the job is stopped.
    if (dropped.stream().anyMatch(index -> index.table().equals(target))) {
      return DdlWait.DROPPED_INDEXES;
    }
    return running && loading.contains(source) ? DdlWait.LOAD : DdlWait.NONE;
  }

  /** For DDL that locks writers out, or makes the job read the table's definition again. */
  DdlWait withoutJob() {
    return running ? DdlWait.RUNNING_JOB : DdlWait.NONE;
  }

  /** For an object that may refuse a row which the source accepts. */
  DdlWait afterSeal() {
    return sealed ? DdlWait.NONE : DdlWait.REJECTS_ROWS;
  }

  /** A job that resumes under a foreign key has to write as a replica. */
  DdlWait foreignKey(TableMapping table, TableMapping parent) {
    if (!sealed && table.isQueried() != parent.isQueried()) {
      return DdlWait.MIXED_READS;
    }
    if (sealed || mayWriteAsReplica) {
      return withoutJob();
    }
    return running ? DdlWait.RUNNING_JOB : DdlWait.REPLICA_ROLE;
  }
}
