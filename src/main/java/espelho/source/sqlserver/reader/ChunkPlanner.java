package espelho.source.sqlserver.reader;

import espelho.connector.sqlserver.CaptureCatalog;
import espelho.connector.sqlserver.CaptureInstance;
import espelho.connector.sqlserver.CaptureJobMonitor;
import espelho.connector.sqlserver.KeyRange;
import espelho.connector.sqlserver.KeySplitter;
import espelho.connector.sqlserver.RowFilter;
import espelho.connector.sqlserver.SqlServerCatalog;
import espelho.connector.sqlserver.SqlServerSession;
import espelho.model.SourceColumn;
import espelho.model.SourceTable;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.model.TableShaping;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/** Splits tables into snapshot chunks, which all share one start position in the change stream. */
public record ChunkPlanner(ReaderSettings settings, SqlServerSession session) {

  public Map<TableName, List<SnapshotChunk>> plan(List<TableName> tables) throws SQLException {
    CaptureCatalog catalog = new SqlServerCatalog(session, settings.tables()).readCaptured();
    StreamPosition start =
        StreamPosition.beforeSnapshot(catalog, new CaptureJobMonitor(session).lastCommit());
    RetentionCheck.require(settings, catalog, start);
    Map<TableName, List<SnapshotChunk>> plans = new HashMap<>();
    for (TableName name : tables) {
      Optional<SourceTable> table = catalog.table(name).filter(unused -> settings.loads(name));
      List<ChunkBounds> ranges =
          table.isPresent()
              ? split(settings.binding(name).orElseThrow(), table.get(), catalog)
              : List.of(new ChunkBounds.Clear(KeyRange.ALL));
      List<SnapshotChunk> chunks = new ArrayList<>();
      for (int i = 0; i < ranges.size(); i++) {
        chunks.add(new SnapshotChunk(name, i, i == ranges.size() - 1, ranges.get(i), start));
      }
      plans.put(name, chunks);
    }
    return plans;
  }

  /** Checkpoints hold the bounds, so a masked column is split on only if they can be encrypted. */
  private List<ChunkBounds> split(TableBinding binding, SourceTable table, CaptureCatalog catalog)
      throws SQLException {
    TableShaping shaping = binding.shaping();
    Predicate<SourceColumn> storable =
        column -> shaping.key() != null || !shaping.masks(column.name());
    return new KeySplitter(
            session, settings.connection().chunkRows(), RowFilter.of(shaping.filter(), table))
            .ranges(
                table,
                boundColumns(binding, table, catalog.instances(binding.source())).and(storable))
            .stream()
            .map(range -> ChunkBounds.of(range, shaping))
            .toList();
  }

  /**
   * The columns on which a table may be split. They leave out excluded ones other than its key and
   * its filter's, which the login may be denied, and any that can change without a change row. A
   * row that an update moves between chunks is read twice or not at all, and only that change row
   * puts it right.
   */
  public static Predicate<SourceColumn> boundColumns(
      TableBinding binding, SourceTable table, List<CaptureInstance> instances) {
    Predicate<SourceColumn> captured =
        column -> instances.stream().allMatch(instance -> instance.captures(column));
    boolean whole = table.columns().stream().allMatch(captured.or(SourceColumn::computed));
    List<SourceColumn> filtered = RowFilter.of(binding.shaping().filter(), table).columns();
    return column ->
        (whole || captured.test(column))
            && (!binding.rules().excludes(column.name())
                || table.rowIdentity().contains(column)
                || filtered.contains(column));
  }
}
