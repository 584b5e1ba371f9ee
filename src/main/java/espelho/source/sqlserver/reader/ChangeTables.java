package espelho.source.sqlserver.reader;

import espelho.connector.sqlserver.ResultCursor;
import espelho.connector.sqlserver.SqlServerSession;
import espelho.model.Change;
import espelho.model.Lsn;
import espelho.model.Op;
import java.io.IOException;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Queries the change tables in use, one for each table that has joined the stream. */
final class ChangeTables {
  private static final int DELETED = 1;

  private static final int BEFORE_UPDATE = 3;

  private final SqlServerSession session;
  private final List<CapturedTable> capturedTables;
  private final List<ColumnProjection> projections;
  private final String newestChanges;

  ChangeTables(
      SqlServerSession session, List<CapturedTable> capturedTables, RowEncoderCache encoders) {
    this.session = session;
    this.capturedTables = capturedTables;
    projections =
        capturedTables.stream()
            .map(captured -> ColumnProjection.ofChanges(captured, encoders))
            .toList();
    // One index seek for each table. The SQL text is constant, so the server compiles it once.
    newestChanges =
        IntStream.range(0, capturedTables.size())
            .mapToObj(i -> "SELECT " + i + ", MAX([__$start_lsn]) FROM " + changeTable(i))
            .collect(Collectors.joining(" UNION ALL "));
  }

  /** Fills a range with the changes after an LSN. Returns false if they exceed its memory limit. */
  boolean read(Lsn after, LsnRangeChanges range) throws SQLException, IOException {
    if (capturedTables.isEmpty()) {
      return true;
    }
    List<Optional<Integer>> changed =
        session.list(
            newestChanges,
            row -> {
              int index = row.getInt(1);
              byte[] newest = row.getBytes(2);
              return newest != null && Lsn.of(newest).isAfter(after)
                  ? Optional.of(index)
                  : Optional.empty();
            });
    for (int index : changed.stream().flatMap(Optional::stream).toList()) {
      if (!read(index, after, range)) {
        return false;
      }
    }
    return true;
  }

  private boolean read(int index, Lsn after, LsnRangeChanges range)
      throws SQLException, IOException {
    ColumnProjection projection = projections.get(index);
    // The clustered index's order. The table is read directly because the
    // cdc.fn_cdc_get_all_changes functions do not return __$command_id.
    String sql =
        "SELECT [__$start_lsn], [__$seqval], [__$operation], "
            + projection.selectList()
            + (" FROM " + changeTable(index))
            + " WHERE [__$start_lsn] > ? AND [__$start_lsn] <= ?"
            + " ORDER BY [__$start_lsn], [__$command_id], [__$seqval], [__$operation]";
    try (ResultCursor cursor = session.open(sql, after.bytes(), range.last().lsn().bytes())) {
      ResultSet row = cursor.row();
      projection.bind(row, 4);
      byte[] previous = null;
      while (cursor.next()) {
        Lsn lsn = Lsn.of(row.getBytes(1));
        byte[] sequence = row.getBytes(2);
        int operation = row.getInt(3);
        Op op = operation == DELETED || operation == BEFORE_UPDATE ? Op.DELETE : Op.CREATE;
        @Nullable Object[] values = projection.values(row, lsn);
        Change change = projection.encode(op, values, lsn, range.commitMillis(lsn));
        ChangeTableRow image =
            ChangeTableRow.of(
                change, operation == BEFORE_UPDATE, sequence, projection.fields(), values);
        boolean moved = op == Op.CREATE && Arrays.equals(sequence, previous);
        previous = operation == DELETED ? sequence : null;
        if (!range.add(lsn, moved ? image.asMoved() : image)) {
          return false;
        }
      }
      return true;
    }
  }

  private String changeTable(int index) {
    return capturedTables.get(index).instance().changeTable();
  }
}
