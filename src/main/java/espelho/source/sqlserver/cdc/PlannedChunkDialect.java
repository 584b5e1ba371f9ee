package espelho.source.sqlserver.cdc;

import static java.util.Objects.requireNonNull;

import espelho.model.TableName;
import espelho.source.sqlserver.reader.SnapshotChunk;
import io.debezium.relational.Table;
import io.debezium.relational.TableId;
import io.debezium.relational.history.TableChanges.TableChange;
import io.debezium.relational.history.TableChanges.TableChangeType;
import java.io.IOException;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.cdc.connectors.base.config.JdbcSourceConfig;
import org.apache.flink.cdc.connectors.base.source.assigner.splitter.ChunkSplitter;
import org.apache.flink.cdc.connectors.base.source.meta.split.SnapshotSplit;
import org.apache.flink.cdc.connectors.sqlserver.source.config.SqlServerSourceConfig;
import org.apache.flink.cdc.connectors.sqlserver.source.dialect.SqlServerDialect;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.VarBinaryType;

/**
 * Flink CDC's SQL Server dialect, changed to take its tables from the mapping and its chunks from
 * {@code ChunkPlanner}.
 *
 * <p>Upstream finds tables by regular expression and ignores a missing one. It fails on a space in
 * a name, a hyphenated database, a table without a key, a binary key and a first key column that
 * repeats (FLINK-36895). It reads every table's metadata for each table, and logs chunk bounds.
 */
final class PlannedChunkDialect extends SqlServerDialect {
  private static final long serialVersionUID = 1L;
  private static final RowType OPAQUE_BOUNDS = RowType.of(new VarBinaryType());

  private final List<TableName> tables;
  private final transient Map<TableName, List<SnapshotChunk>> plans = new HashMap<>();

  PlannedChunkDialect(SqlServerSourceConfig config, List<TableName> tables) {
    super(config);
    this.tables = tables;
  }

  void addPlans(Map<TableName, List<SnapshotChunk>> planned) {
    plans.putAll(planned);
  }

  @Override
  public List<TableId> discoverDataCollections(JdbcSourceConfig config) {
    return tables.stream().map(PlannedChunkDialect::idOf).toList();
  }

  /**
   * No schemas are saved in state, since a stale one would truncate the values of a widened column.
   * The reader takes them from the catalog.
   */
  @Override
  public Map<TableId, TableChange> discoverDataCollectionSchemas(JdbcSourceConfig config) {
    return new HashMap<>();
  }

  /** Upstream silently drops an unmapped table's chunk, and then waits for it for ever. */
  @Override
  public boolean isIncludeDataCollection(JdbcSourceConfig config, TableId table) {
    return true;
  }

  @Override
  public ChunkSplitter createChunkSplitter(JdbcSourceConfig config) {
    return id ->
        requireNonNull(plans.remove(nameOf(id))).stream()
            .map(PlannedChunkDialect::splitOf)
            .toList();
  }

  /** Upstream clears the connection pools of every source in the JVM. This one has none. */
  @Override
  public void close() {}

  static SnapshotChunk chunkOf(SnapshotSplit split) throws IOException {
    return SnapshotChunk.of((byte[]) requireNonNull(split.getSplitStart())[0]);
  }

  static TableName nameOf(TableId id) {
    return new TableName(
        URLDecoder.decode(id.schema(), StandardCharsets.UTF_8),
        URLDecoder.decode(id.table(), StandardCharsets.UTF_8));
  }

  private static SnapshotSplit splitOf(SnapshotChunk chunk) {
    TableId id = idOf(chunk.table());
    TableChange schema =
        new TableChange(TableChangeType.CREATE, Table.editor().tableId(id).create());
    return new SnapshotSplit(
        id,
        id + ":" + chunk.ordinal(),
        OPAQUE_BOUNDS,
        new Object[] {chunk.toBytes()},
        null,
        null,
        Map.of(id, schema));
  }

  /** Escaped, because upstream saves a table id as unquoted text and parses it on restore. */
  private static TableId idOf(TableName table) {
    return new TableId("source", escape(table.schema()), escape(table.name()));
  }

  private static String escape(String name) {
    return URLEncoder.encode(name, StandardCharsets.UTF_8).replace(".", "%2E");
  }
}
