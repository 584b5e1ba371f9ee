package espelho.source.sqlserver.cdc;

import io.debezium.relational.TableId;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.cdc.connectors.base.config.JdbcSourceConfig;
import org.apache.flink.cdc.connectors.base.source.assigner.HybridSplitAssigner;
import org.apache.flink.cdc.connectors.base.source.assigner.state.HybridPendingSplitsState;
import org.apache.flink.cdc.connectors.base.source.assigner.state.PendingSplitsState;
import org.apache.flink.cdc.connectors.base.source.assigner.state.SnapshotPendingSplitsState;
import org.apache.flink.cdc.connectors.base.source.meta.split.StreamSplit;
import org.apache.flink.cdc.connectors.sqlserver.source.offset.LsnFactory;

/**
 * Starts a stream that replays every change made since the load began.
 *
 * <p>Upstream gives each change to a chunk by comparing keys in Java's order, while the chunks were
 * cut in the server's, and so drops changes to GUID and text keys. For that purpose it also keeps
 * every chunk in every checkpoint, for ever.
 */
final class ReplayingSplitAssigner extends HybridSplitAssigner<JdbcSourceConfig> {
  /**
   * At 1 upstream does not wait for a checkpoint, which {@link CheckpointedChunkEnumerator} has
   * done.
   */
  private static final int PARALLELISM = 1;

  ReplayingSplitAssigner(
      JdbcSourceConfig config, List<TableId> tables, PlannedChunkDialect dialect) {
    super(config, PARALLELISM, tables, true, dialect, new LsnFactory());
  }

  ReplayingSplitAssigner(
      JdbcSourceConfig config, HybridPendingSplitsState state, PlannedChunkDialect dialect) {
    super(config, PARALLELISM, state, dialect, new LsnFactory());
  }

  @Override
  public StreamSplit createStreamSplit() {
    StreamSplit stock = super.createStreamSplit();
    return new StreamSplit(
        stock.splitId(),
        stock.getStartingOffset(),
        stock.getEndingOffset(),
        new ArrayList<>(),
        new HashMap<>(),
        0);
  }

  @Override
  public PendingSplitsState snapshotState(long checkpointId) {
    HybridPendingSplitsState state = (HybridPendingSplitsState) super.snapshotState(checkpointId);
    if (!state.isStreamSplitAssigned()) {
      return state;
    }
    SnapshotPendingSplitsState load = state.getSnapshotPendingSplits();
    return new HybridPendingSplitsState(
        new SnapshotPendingSplitsState(
            load.getAlreadyProcessedTables(),
            List.of(),
            Map.of(),
            Map.of(),
            Map.of(),
            load.getSnapshotAssignerStatus(),
            List.of(),
            true,
            true),
        true);
  }
}
