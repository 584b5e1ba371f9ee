package espelho.ops.verify;

import espelho.commit.store.ReplicaState;
import espelho.connector.sqlserver.CaptureJobMonitor;
import espelho.connector.sqlserver.KeyRange;
import espelho.connector.sqlserver.KeySplitter;
import espelho.connector.sqlserver.LsnArithmetic;
import espelho.connector.sqlserver.ResultCursor;
import espelho.connector.sqlserver.ServerProfile;
import espelho.connector.sqlserver.SourceCommit;
import espelho.model.Change;
import espelho.model.Lsn;
import espelho.model.Op;
import espelho.model.RowKey;
import espelho.model.SourceColumn;
import espelho.model.SourcePosition;
import espelho.model.SourceTypeCategory;
import espelho.model.TableMode;
import espelho.source.sqlserver.reader.CapturedTable;
import espelho.source.sqlserver.reader.ChunkPlanner;
import espelho.source.sqlserver.reader.ColumnProjection;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A source table whose CDC change table lists every change since the comparison began. So even a
 * row that changes constantly is checked: the target must have its last image up to the applied
 * position, or a later one.
 */
final class CdcComparisonTable implements ComparisonTable {
  private static final int DELETED = 1;
  private static final int BEFORE_UPDATE = 3;

  /** Receives one change to a key. A null row means that the key no longer exists. */
  private interface ChangeConsumer {
    void accept(Lsn lsn, RowKey key, @Nullable SourceRow row);
  }

  private final CdcComparisonSource source;
  private final CapturedTable captured;
  private final List<KeyRange> ranges;
  private final ReplicaState atStart;
  private final Lsn start;
  private Lsn readTo;

  /** The target had every change up to {@code start} before either side was read. */
  CdcComparisonTable(
      CdcComparisonSource source, CapturedTable captured, ReplicaState atStart, Lsn start) {
    this.source = source;
    this.captured = captured;
    this.atStart = atStart;
    this.start = start;
    readTo = start;
    Predicate<SourceColumn> safe =
        ChunkPlanner.boundColumns(
            captured.binding(), captured.table(), List.of(captured.instance()));
    int chunkRows = source.settings.chunkRows();
    ranges =
        source.read(
            (session, encoders) ->
                new KeySplitter(session, chunkRows, captured.filter())
                    .ranges(captured.table(), safe));
  }

  @Override
  public List<String> fields() {
    return captured.writtenColumns().stream().map(SourceColumn::name).toList();
  }

  @Override
  public long estimatedRows() {
    return CapturedTable.estimatedRows(captured.binding(), captured.table());
  }

  @Override
  public int rangeCount() {
    return ranges.size();
  }

  @Override
  public void read(int part, Consumer<SourceRow> rows) {
    source.read(
        (session, encoders) -> {
          ColumnProjection projection = ColumnProjection.ofTable(captured, encoders);
          try (ResultCursor cursor = projection.queryTable(session, ranges.get(part))) {
            while (cursor.next()) {
              rows.accept(SourceRow.of(encoder(projection, cursor)));
            }
          }
          return part;
        });
  }

  @Override
  public void recheck(Map<RowKey, SuspectKey> suspects, SourceRowDigester digester) {
    CdcComparisonSource.TargetPosition position = source.targetPosition();
    Map<SuspectKey, Lsn> lastApplied = new HashMap<>();
    readTo = start;
    readChanges(
        (lsn, key, row) -> {
          SuspectKey suspect = suspects.get(key);
          if (suspect == null) {
            return;
          }
          if (lsn.isAfter(position.applied())) {
            suspect.superseded = true;
            // Unless the job has caught up with the scan, the image before this change is unknown.
            suspect.pending = !position.caughtUp() && !suspect.rewritten;
          } else {
            suspect.rewritten = true;
            lastApplied.put(suspect, lsn);
          }
          if (row != null) {
            digester.add(row, digest -> suspect.noteSourceImage(digest, lsn));
          } else {
            suspect.noteSourceImage(RowDigest.ABSENT, lsn);
          }
        });
    digester.flush();
    for (SuspectKey suspect : suspects.values()) {
      Lsn applied = lastApplied.getOrDefault(suspect, start);
      suspect.matches = suspect.matchedAt != null && !applied.isAfter(suspect.matchedAt);
    }
  }

  @Override
  public void flagSuperseded(Map<RowKey, SuspectKey> suspects) {
    readChanges(
        (lsn, key, row) -> {
          SuspectKey suspect = suspects.get(key);
          if (suspect != null) {
            suspect.superseded = true;
          }
        });
  }

  @Override
  public boolean deletesSoftly() {
    return captured.binding().mode() == TableMode.SOFT_DELETE;
  }

  /**
   * Only integers, GUIDs and hashed text are sure to stay distinct, whatever the target's types.
   */
  @Override
  public boolean hasDistinctKeys() {
    Predicate<SourceColumn> exactKey =
        column ->
            captured.isKey(column.name())
                && (column.kind() == SourceTypeCategory.INTEGER
                    || column.type().equals("uniqueidentifier")
                    || (column.kind() == SourceTypeCategory.TEXT && captured.isMasked(column)));
    return captured.uniqueKeysWithinFilter().anyMatch(key -> key.stream().allMatch(exactKey));
  }

  /** A policy does not filter change tables, so the stream copies rows that a scan cannot see. */
  @Override
  public Optional<String> reasonToKeepExtras() {
    return source.mayHideRows(captured)
        ? Optional.of(
            "Extra rows were not deleted, since a security policy may hide them at the source.")
        : Optional.empty();
  }

  /** The job may read another replica, and write changes that this one cannot show yet. */
  @Override
  public Optional<String> reasonNotToRepair() {
    return source.read((session, encoders) -> ServerProfile.read(session).isSecondary())
        ? Optional.of(
            "A readable secondary may lag behind the job, so nothing was repaired. Connect to the primary to repair.")
        : Optional.empty();
  }

  /** Reads from {@link #readTo} to the last whole transaction, the furthest the job can be. */
  private void readChanges(ChangeConsumer changes) {
    Lsn after = readTo;
    readTo =
        source.read(
            (session, encoders) -> {
              Optional<Lsn> lastCommit =
                  new CaptureJobMonitor(session).lastCommit().map(SourceCommit::lsn);
              Lsn last = lastCommit.filter(lsn -> lsn.isAfter(after)).orElse(after);
              ColumnProjection projection = ColumnProjection.ofTable(captured, encoders);
              try (ResultCursor cursor = projection.queryChanges(session, after, last)) {
                emitChanges(cursor, projection, changes);
              }
              return last;
            });
    source.requireContinuity(captured, atStart, after);
  }

  private static void emitChanges(
      ResultCursor cursor, ColumnProjection projection, ChangeConsumer changes)
      throws SQLException {
    Change before = null;
    Lsn beforeAt = LsnArithmetic.LOWEST;
    while (cursor.next()) {
      Lsn lsn = Lsn.of(cursor.row().getBytes(1));
      int operation = cursor.row().getInt(3);
      Function<Op, Change> encoder = encoder(projection, cursor);
      boolean removesKey = operation == DELETED || operation == BEFORE_UPDATE;
      SourceRow row = removesKey ? SourceRow.attempt(encoder, Op.DELETE) : SourceRow.of(encoder);
      Change change = row.change();
      // An update removes its old key only if it changes the key, which requires a primary_key
      // other than the source's own, or takes the row out of the filter, and so has no new image.
      if (before != null
          && (removesKey
              || !lsn.equals(beforeAt)
              || change == null
              || !change.key().equals(before.key()))) {
        changes.accept(beforeAt, before.key(), null);
      }
      beforeAt = lsn;
      before = operation == BEFORE_UPDATE ? change : null;
      if (change != null && operation != BEFORE_UPDATE) {
        changes.accept(lsn, change.key(), removesKey ? null : row);
      }
    }
    if (before != null) {
      changes.accept(beforeAt, before.key(), null);
    }
  }

  private static Function<Op, Change> encoder(ColumnProjection projection, ResultCursor cursor)
      throws SQLException {
    @Nullable Object[] values = projection.values(cursor.row(), SourcePosition.SNAPSHOT);
    return op -> projection.encode(op, values, SourcePosition.SNAPSHOT, 0);
  }
}
