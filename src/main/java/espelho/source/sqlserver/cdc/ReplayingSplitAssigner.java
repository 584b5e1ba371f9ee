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
 * Flink CDC's split assigner, changed so that the stream replays every change since the load began.
 *
 * <p>Upstream assigns each change to a chunk by comparing keys in Java's order, although the chunks
 * were split in the server's, and so drops changes to GUID and text keys. For that lookup it also
 * keeps every chunk in every checkpoint, for ever.
 */
final class ReplayingSplitAssigner extends HybridSplitAssigner<JdbcSourceConfig> {
  /**
   * With a parallelism of 1, upstream starts the stream without waiting for a checkpoint. {@link
   * CheckpointedChunkEnumerator} has already waited for one.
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
