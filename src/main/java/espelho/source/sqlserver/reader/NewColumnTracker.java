package espelho.source.sqlserver.reader;

import espelho.connector.sqlserver.CaptureJobMonitor;
import espelho.connector.sqlserver.CitextPrecedent;
import espelho.connector.sqlserver.SqlServerSession;
import espelho.connector.sqlserver.SqlServerTypes;
import espelho.model.ColumnType;
import espelho.model.SourceColumn;
import espelho.model.SourceEvent;
import espelho.model.SourceTable;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The stream's part of {@code schema_changes: add_columns}: announces the columns that the target
 * lacks, and backfills those that it has gained, one table at a time.
 */
final class NewColumnTracker {

  private static final Logger LOG = LoggerFactory.getLogger(NewColumnTracker.class);

  private final ReaderSettings settings;
  private final SqlServerSession session;
  private final CaptureJobMonitor capture;
  private final RowEncoderCache encoders;
  private final Map<TableName, CapturedTable> pending = new TreeMap<>();
  private final List<SourceEvent> notices = new ArrayList<>();
  private @Nullable ColumnBackfill backfill;

  NewColumnTracker(
      ReaderSettings settings,
      SqlServerSession session,
      CaptureJobMonitor capture,
      RowEncoderCache encoders) {
    this.settings = settings;
    this.session = session;
    this.capture = capture;
    this.encoders = encoders;
  }

  /**
   * Updates the pending backfills for the capture instances that the stream reads from here on.
   *
   * @return the position, without the finished backfills of columns that are no longer replicated
   */
  StreamPosition update(List<CapturedTable> capturedTables, StreamPosition position)
      throws IOException {
    Set<Long> backfilled = new HashSet<>(position.backfilled());
    for (CapturedTable captured : capturedTables) {
      TableName table = captured.binding().source();
      Set<Long> written = idsOf(captured.table(), captured.writtenColumns());
      int tableId = captured.table().objectId();
      backfilled.removeIf(column -> column >> Integer.SIZE == tableId && !written.contains(column));
      if (captured.binding().rules().addsColumns()) {
        for (SourceColumn column : captured.unmappedColumns()) {
          String type =
              captured.isMasked(column)
                  ? "text"
                  : new CitextPrecedent(
                          caseInsensitiveTypes(List.of(captured)),
                          caseInsensitiveTypes(capturedTables))
                      .typeFor(column)
                      .map(ColumnType::declared)
                      .orElse(column.postgresType());
          notices.add(new SourceEvent.NewColumn(table, column.name(), type));
        }
      }
      boolean needsBackfill =
          captured.binding().backfillsColumns() && !backfilled.containsAll(incomplete(captured));
      notices.add(new SourceEvent.Backfilling(table, needsBackfill));
      pending.compute(table, (name, before) -> needsBackfill ? captured : null);
      if (backfill != null
          && backfill.table().equals(table)
          && !backfill.captured().writtenColumns().equals(captured.writtenColumns())) {
        closeBackfill();
      }
    }
    return position.withBackfilled(backfilled);
  }

  /** Prepends any pending notices to the stream's groups, which a running backfill observes. */
  List<AtomicEventGroup> withNotices(List<AtomicEventGroup> streamed) throws IOException {
    List<AtomicEventGroup> groups = new ArrayList<>();
    if (!notices.isEmpty()) {
      groups.add(new AtomicEventGroup(List.copyOf(notices), null));
      notices.clear();
    }
    for (AtomicEventGroup group : streamed) {
      if (backfill != null) {
        backfill.observe(group.events());
      }
      groups.add(group);
    }
    return groups;
  }

  /** A backfill's next rows, if any are due. Its last group records completion in the position. */
  @Nullable AtomicEventGroup backfillAt(StreamPosition position) throws SQLException, IOException {
    if (pending.isEmpty()) {
      return null;
    }
    if (backfill == null) {
      CapturedTable next = pending.values().iterator().next();
      LOG.info("Reading {} again, to fill its new columns.", next.binding().source());
      backfill = new ColumnBackfill(settings, next, session, capture, encoders);
    }
    ColumnBackfill running = backfill;
    List<SourceEvent> events = new ArrayList<>(running.rowsDueAt(position));
    if (!running.isDone()) {
      return events.isEmpty() ? null : new AtomicEventGroup(events, null);
    }
    closeBackfill();
    pending.remove(running.table());
    events.add(new SourceEvent.Backfilling(running.table(), false));
    Set<Long> backfilled = new HashSet<>(position.backfilled());
    backfilled.addAll(incomplete(running.captured()));
    return new AtomicEventGroup(events, position.withBackfilled(backfilled));
  }

  void releaseFiles() throws IOException {
    if (backfill != null) {
      backfill.close();
    }
  }

  private void closeBackfill() throws IOException {
    releaseFiles();
    backfill = null;
    session.disconnect();
  }

  private Set<Long> incomplete(CapturedTable captured) {
    return idsOf(captured.table(), settings.sourceIdentity().incompleteColumns(captured));
  }

  private static Set<Long> idsOf(SourceTable table, List<SourceColumn> columns) {
    return columns.stream()
        .map(column -> (long) table.objectId() << Integer.SIZE | column.id())
        .collect(Collectors.toSet());
  }

  private static List<ColumnType> caseInsensitiveTypes(List<CapturedTable> tables) {
    return tables.stream()
        .flatMap(
            table ->
                table.writtenColumns().stream()
                    .filter(column -> SqlServerTypes.ignoresCase(column) && !table.isMasked(column))
                    .flatMap(column -> table.targets(column.name()).stream()))
        .map(TargetColumn::type)
        .toList();
  }
}
