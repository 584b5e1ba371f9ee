package espelho.source.sqlserver.reader;

import espelho.connector.sqlserver.CaptureCatalog;
import espelho.connector.sqlserver.ResultCursor;
import espelho.connector.sqlserver.SqlServerCatalog;
import espelho.connector.sqlserver.SqlServerErrors;
import espelho.connector.sqlserver.SqlServerSession;
import espelho.connector.sqlserver.SqlServerTypes;
import espelho.model.Change;
import espelho.model.Op;
import espelho.model.SourceEvent;
import espelho.model.SourceEvent.ChunkLoaded;
import espelho.model.SourcePosition;
import espelho.model.SourceTable;
import espelho.model.TableBinding;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Reads snapshot chunks, one at a time, each in pieces of bounded size. */
final class ChunkReader {
  /** Large enough to read an ordinary chunk in one piece, so that the server releases its locks. */
  private static final long PIECE_BYTES = 16 << 20;

  /** More than encoding adds to a short value, and than its share of the row's own weight. */
  private static final int VALUE_OVERHEAD = 256;

  private record Scan(ResultCursor cursor, ColumnProjection projection, CapturedTable captured) {}

  private final ReaderSettings settings;
  private final SqlServerSession session;
  private final SqlServerCatalog catalogReader;
  private final RowEncoderCache encoders;
  private final RateLimiter recheck;
  private final RestrictionCheck restrictions;
  private CaptureCatalog catalog = CaptureCatalog.EMPTY;
  private @Nullable Scan scan;

  ChunkReader(ReaderSettings settings, SqlServerSession session, RowEncoderCache encoders) {
    this.encoders = encoders;
    this.settings = settings;
    this.session = session;
    catalogReader = new SqlServerCatalog(session, settings.tables());
    restrictions = new RestrictionCheck(session);
    recheck = new RateLimiter(settings.healthInterval());
  }

  /** The next piece of the chunk. Only the last piece has a position. */
  AtomicEventGroup read(SnapshotChunk chunk) throws SQLException {
    Scan open = scan;
    boolean firstPiece = open == null;
    if (open == null) {
      Optional<TableBinding> binding = settings.binding(chunk.table());
      if (binding.isEmpty() || !settings.loads(chunk.table())) {
        return new AtomicEventGroup(List.of(), chunk.streamStart());
      }
      open = open(chunk, binding.get());
      scan = open;
    }
    List<SourceEvent> events = new ArrayList<>();
    long bytes = 0;
    while (open.cursor().next()) {
      @Nullable Object[] values =
          open.projection().values(open.cursor().row(), SourcePosition.SNAPSHOT);
      Change row = open.projection().encode(Op.READ, values, SourcePosition.SNAPSHOT, 0);
      events.add(row);
      bytes += row.weight();
      if (bytes >= PIECE_BYTES) {
        return new AtomicEventGroup(events, null);
      }
    }
    scan = null;

    restrictions.requireAfter(open.cursor(), open.captured(), !firstPiece);
    events.add(
        new ChunkLoaded(
            chunk.table(),
            chunk.ordinal() == 0 ? null : Integer.toString(chunk.ordinal()),
            chunk.last() ? null : Integer.toString(chunk.ordinal() + 1),
            chunk.streamStart().lsn(),
            CapturedTable.estimatedRows(open.captured().binding(), open.captured().table())));
    return new AtomicEventGroup(events, chunk.streamStart());
  }

  private Scan open(SnapshotChunk chunk, TableBinding binding) throws SQLException {
    if (recheck.tryAcquire()) {
      // If the changes since the load began are gone, stop now instead of at the end of the load.
      catalog = catalogReader.readCaptured();
      RetentionCheck.require(settings, catalog, chunk.streamStart());
      restrictions.watch(List.of(captured(binding)));
      restrictions.require();
    } else if (mayExceedAPiece(captured(binding).table())) {
      // The pieces of a large chunk leave before the check that follows its last row.
      restrictions.watch(List.of(captured(binding)));
      restrictions.requireValues();
    }
    try {
      return query(chunk, binding);
    } catch (SQLException e) {
      // A column may have been dropped since the catalog was read.
      CaptureCatalog used = catalog;
      if (SqlServerErrors.isMissingName(e)) {
        catalogReader.invalidate();
        catalog = catalogReader.readCaptured();
      }
      if (catalog.equals(used)) {
        throw e;
      }
      RetentionCheck.require(settings, catalog, chunk.streamStart());
      return open(chunk, binding);
    }
  }

  private static boolean mayExceedAPiece(SourceTable table) {
    long rowBytes =
        table.columns().stream()
            .mapToLong(
                column ->
                    SqlServerTypes.isLarge(column)
                        ? PIECE_BYTES
                        : column.maxBytes() + VALUE_OVERHEAD)
            .sum();
    return table.estimatedRows() >= PIECE_BYTES / rowBytes;
  }

  private CapturedTable captured(TableBinding binding) {
    return RetentionCheck.capturedTable(settings, binding, catalog, instance -> true);
  }

  private Scan query(SnapshotChunk chunk, TableBinding binding) throws SQLException {
    CapturedTable captured = captured(binding);
    ColumnProjection projection = ColumnProjection.ofTable(captured, encoders);
    ResultCursor cursor =
        projection.queryTable(
            session,
            chunk.bounds().open(binding.shaping()),
            restrictions.trailingStatement(captured));
    return new Scan(cursor, projection, captured);
  }
}
