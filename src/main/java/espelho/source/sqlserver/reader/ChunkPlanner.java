package espelho.source.sqlserver.reader;

import espelho.connector.sqlserver.CaptureCatalog;
import espelho.connector.sqlserver.CaptureJobMonitor;
import espelho.connector.sqlserver.KeyBound;
import espelho.connector.sqlserver.KeySplitter;
import espelho.connector.sqlserver.SqlServerCatalog;
import espelho.connector.sqlserver.SqlServerSession;
import espelho.model.SourceTable;
import espelho.model.TableName;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Splits tables into snapshot chunks, which all share one start position in the change stream. */
public record ChunkPlanner(ReaderSettings settings, SqlServerSession session) {

  public Map<TableName, List<SnapshotChunk>> plan(List<TableName> tables) throws SQLException {
    CaptureCatalog catalog = new SqlServerCatalog(session, settings.tables()).readCaptured();
    StreamPosition start =
        StreamPosition.beforeSnapshot(catalog, new CaptureJobMonitor(session).lastCommit());
    RetentionCheck.require(settings, catalog, start);
    KeySplitter keys = new KeySplitter(session, settings.connection().chunkRows());
    Map<TableName, List<SnapshotChunk>> plans = new HashMap<>();
    for (TableName name : tables) {
      Optional<SourceTable> table = catalog.table(name).filter(unused -> settings.loads(name));
      List<KeyBound> bounds = table.isPresent() ? keys.bounds(table.get()) : List.of();
      List<SnapshotChunk> chunks = new ArrayList<>();
      for (int i = 0; i <= bounds.size(); i++) {
        List<String> parameters = new ArrayList<>();
        String condition = KeyBound.where(bounds, i, parameters);
        chunks.add(new SnapshotChunk(name, i, i == bounds.size(), condition, parameters, start));
      }
      plans.put(name, chunks);
    }
    return plans;
  }
}
