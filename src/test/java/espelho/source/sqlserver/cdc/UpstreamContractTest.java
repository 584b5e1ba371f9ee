package espelho.source.sqlserver.cdc;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.connector.sqlserver.KeyRange;
import espelho.model.Lsn;
import espelho.model.TableName;
import espelho.source.sqlserver.reader.ChunkBounds;
import espelho.source.sqlserver.reader.SnapshotChunk;
import espelho.source.sqlserver.reader.StreamPosition;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.flink.cdc.connectors.base.source.assigner.HybridSplitAssigner;
import org.apache.flink.cdc.connectors.base.source.assigner.state.HybridPendingSplitsState;
import org.apache.flink.cdc.connectors.base.source.assigner.state.PendingSplitsStateSerializer;
import org.apache.flink.cdc.connectors.base.source.meta.split.SnapshotSplit;
import org.apache.flink.cdc.connectors.base.source.meta.split.SourceSplitBase;
import org.apache.flink.cdc.connectors.base.source.meta.split.StreamSplit;
import org.apache.flink.cdc.connectors.sqlserver.source.config.SqlServerSourceConfig;
import org.apache.flink.cdc.connectors.sqlserver.source.config.SqlServerSourceConfigFactory;
import org.apache.flink.cdc.connectors.sqlserver.source.dialect.SqlServerDialect;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/**
 * Pins the behaviour of Flink CDC's internals that this package relies on and that the compiler
 * cannot check. {@code ConnectorFixesIT} pins the faults that the package avoids.
 */
class UpstreamContractTest {
  private static final TableName TABLE = new TableName("my schema", "Order.Details [2]");
  private static final StreamPosition EARLY = position(10);
  private static final StreamPosition LATE = position(20);
  private static final List<SnapshotChunk> CHUNKS =
      List.of(
          new SnapshotChunk(TABLE, 0, false, range("[id] < ?"), LATE),
          new SnapshotChunk(TABLE, 1, true, range("[id] >= ?"), EARLY));

  private final SplitSerializer serializer = new SplitSerializer();
  private ReplayingSplitAssigner assigner;

  @BeforeEach
  void openAssigner() {
    SqlServerSourceConfigFactory factory = new SqlServerSourceConfigFactory();
    factory.hostname("127.0.0.1").databaseList("shop").username("").password("");
    SqlServerSourceConfig config = factory.create(0);
    PlannedChunkDialect dialect = new PlannedChunkDialect(config, List.of(TABLE));
    dialect.addPlans(Map.of(TABLE, CHUNKS));
    assigner = new ReplayingSplitAssigner(config, dialect.discoverDataCollections(config), dialect);
    assigner.open();
  }

  @AfterEach
  void closeAssigner() throws IOException {
    assigner.close();
  }

  @Test
  void theSubclassesWereReviewedAgainstThisRelease() {
    assertThat(List.of(HybridSplitAssigner.class, SqlServerDialect.class))
        .extracting(type -> type.getPackage().getImplementationVersion())
        .as("Compare each class of this package with its new superclass before changing this")
        .containsOnly("3.2.0");
  }

  @Test
  void aSnapshotSplitKeepsItsChunkAndTableNameThroughTheSerializer() throws IOException {
    for (SnapshotChunk chunk : CHUNKS) {
      SnapshotSplit split = restored(assigner.getNext().orElseThrow()).asSnapshotSplit();
      assertThat(PlannedChunkDialect.chunkOf(split)).isEqualTo(chunk);
      assertThat(PlannedChunkDialect.nameOf(split.getTableId())).isEqualTo(TABLE);
    }
  }

  @Test
  void theStreamStartsAtTheEarliestChunkPositionWithoutAFurtherCheckpoint() throws IOException {
    StreamSplit stream = restored(finishLoad()).asStreamSplit();

    assertThat(StreamOffset.positionOf(stream.getStartingOffset())).isEqualTo(EARLY);
    assertThat(stream.getFinishedSnapshotSplitInfos()).isEmpty();
    // Otherwise the reader would ask the enumerator for the chunks, and wait for them.
    assertThat(stream.isCompletedSplit()).isTrue();
  }

  @Test
  void theStateOfARunningStreamNeedsNoChunks() throws IOException {
    finishLoad();
    PendingSplitsStateSerializer states = new PendingSplitsStateSerializer(serializer);

    HybridPendingSplitsState state =
        (HybridPendingSplitsState)
            states.deserialize(states.getVersion(), states.serialize(assigner.snapshotState(1)));

    assertThat(state.isStreamSplitAssigned()).isTrue();
    assertThat(state.getSnapshotPendingSplits().getAssignedSplits()).isEmpty();
    assertThat(state.getSnapshotPendingSplits().getRemainingTables()).isEmpty();
  }

  /** Finishes the chunks one by one, and returns the stream split that follows only the last. */
  private SourceSplitBase finishLoad() throws IOException {
    for (SourceSplitBase split :
        List.of(assigner.getNext().orElseThrow(), assigner.getNext().orElseThrow())) {
      assertThat(assigner.getNext()).isEmpty();
      StreamPosition start = PlannedChunkDialect.chunkOf(split.asSnapshotSplit()).streamStart();
      assigner.onFinishedSplits(Map.of(split.splitId(), new StreamOffset(start)));
    }
    return assigner.getNext().orElseThrow();
  }

  private SourceSplitBase restored(SourceSplitBase split) throws IOException {
    return serializer.deserialize(serializer.getVersion(), serializer.serialize(split));
  }

  private static ChunkBounds range(String condition) {
    return new ChunkBounds.Clear(new KeyRange(List.of(new KeyRange.Seek(condition, List.of("5")))));
  }

  private static StreamPosition position(long lsn) {
    return new StreamPosition(new Lsn(1, lsn), 1_000 + lsn, false, Map.of(), Set.of(7L));
  }
}
