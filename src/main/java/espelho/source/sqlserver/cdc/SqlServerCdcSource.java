package espelho.source.sqlserver.cdc;

import espelho.model.SourceEvent;
import espelho.model.TableName;
import espelho.source.sqlserver.reader.ReaderSettings;
import io.debezium.relational.TableId;
import java.util.List;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.cdc.connectors.base.config.JdbcSourceConfig;
import org.apache.flink.cdc.connectors.base.source.assigner.state.HybridPendingSplitsState;
import org.apache.flink.cdc.connectors.base.source.assigner.state.PendingSplitsState;
import org.apache.flink.cdc.connectors.base.source.meta.split.SourceSplitBase;
import org.apache.flink.cdc.connectors.base.source.reader.IncrementalSourceReader;
import org.apache.flink.cdc.connectors.sqlserver.source.SqlServerSourceBuilder.SqlServerIncrementalSource;
import org.apache.flink.cdc.connectors.sqlserver.source.config.SqlServerSourceConfigFactory;
import org.apache.flink.cdc.connectors.sqlserver.source.offset.LsnFactory;
import org.apache.flink.core.io.SimpleVersionedSerializer;

/**
 * Flink CDC's incremental source, assembled from this package's subclasses. The splits, their state
 * and the protocol between enumerator and readers are upstream's; all SQL is Espelho's.
 *
 * <p>Upstream's configuration is serialized and logged with the password in clear text, so it is
 * given no credentials.
 */
public final class SqlServerCdcSource extends SqlServerIncrementalSource<SourceEvent> {
  private static final long serialVersionUID = 1L;

  private final ReaderSettings settings;

  public SqlServerCdcSource(ReaderSettings settings) {
    super(configFactory(settings), null, new LsnFactory(), dialect(settings));
    this.settings = settings;
  }

  @Override
  public IncrementalSourceReader<SourceEvent, JdbcSourceConfig> createReader(
      SourceReaderContext context) {
    return BoundedSourceReader.create(
        settings, dialect(settings), configFactory.create(context.getIndexOfSubtask()), context);
  }

  @Override
  public SplitEnumerator<SourceSplitBase, PendingSplitsState> createEnumerator(
      SplitEnumeratorContext<SourceSplitBase> context) {
    JdbcSourceConfig config = configFactory.create(0);
    PlannedChunkDialect dialect = dialect(settings);
    ReplayingSplitAssigner assigner =
        new ReplayingSplitAssigner(config, dialect.discoverDataCollections(config), dialect);
    return new CheckpointedChunkEnumerator(
        context, config, assigner, dialect, settings, settings.tables());
  }

  @Override
  public SplitEnumerator<SourceSplitBase, PendingSplitsState> restoreEnumerator(
      SplitEnumeratorContext<SourceSplitBase> context, PendingSplitsState checkpoint) {
    JdbcSourceConfig config = configFactory.create(0);
    PlannedChunkDialect dialect = dialect(settings);
    HybridPendingSplitsState state = (HybridPendingSplitsState) checkpoint;
    List<TableId> remaining = state.getSnapshotPendingSplits().getRemainingTables();
    List<TableName> unplanned = remaining.stream().map(PlannedChunkDialect::nameOf).toList();
    ReplayingSplitAssigner assigner = new ReplayingSplitAssigner(config, state, dialect);
    return new CheckpointedChunkEnumerator(context, config, assigner, dialect, settings, unplanned);
  }

  @Override
  public SimpleVersionedSerializer<SourceSplitBase> getSplitSerializer() {
    return new SplitSerializer();
  }

  @Override
  public TypeInformation<SourceEvent> getProducedType() {
    return TypeInformation.of(SourceEvent.class);
  }

  private static PlannedChunkDialect dialect(ReaderSettings settings) {
    return new PlannedChunkDialect(configFactory(settings).create(0), settings.tables());
  }

  private static SqlServerSourceConfigFactory configFactory(ReaderSettings settings) {
    SqlServerSourceConfigFactory factory = new SqlServerSourceConfigFactory();
    factory
        .hostname(settings.connection().host())
        .port(settings.connection().port())
        .databaseList(settings.connection().database())
        .username("")
        .password("");
    return factory;
  }
}
