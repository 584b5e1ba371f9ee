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

  private final List<ColumnProjection> projections;
  private final String newestChanges;

  ChangeTables(
      SqlServerSession session, List<CapturedTable> capturedTables, RowEncoderCache encoders) {
    this.session = session;

    projections =
        capturedTables.stream()
            .map(captured -> ColumnProjection.ofChanges(captured, encoders))
            .toList();
    // One index seek for each table. The SQL text is constant, so the server compiles it once.
    newestChanges =
        IntStream.range(0, capturedTables.size())
            .mapToObj(
                i ->
                    "SELECT %s, MAX([__$start_lsn]) FROM %s"
                        .formatted(i, capturedTables.get(i).instance().changeTable()))
            .collect(Collectors.joining(" UNION ALL "));
  }

  /** Fills a range with the changes after an LSN. Returns false if they exceed its memory limit. */
  boolean read(Lsn after, LsnRangeChanges range) throws SQLException, IOException {
    if (projections.isEmpty()) {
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
    try (ResultCursor cursor =
        projection.queryChanges(
            session,
            after,
            range.last().lsn(),
            "[__$start_lsn]",
            "[__$seqval]",
            "[__$operation]")) {
      ResultSet row = cursor.row();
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
}
