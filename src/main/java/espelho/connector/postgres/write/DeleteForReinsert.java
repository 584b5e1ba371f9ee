package espelho.connector.postgres.write;

import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.session.PostgresSession;
import espelho.model.Batch;
import espelho.model.BatchBuilder;
import espelho.model.RowShape;
import espelho.model.TupleLayout;
import espelho.model.WireType;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Deletes rows that are about to be reinserted, preserving the columns that the batch lacks. */
final class DeleteForReinsert {
  private DeleteForReinsert() {}

  /** Returns the rows to insert: the deleted ones with their preserved columns, and new ones. */
  static List<Batch> deleteAndPreserve(
      PostgresSession session, BatchStatements statements, Batch batch) throws SQLException {
    List<CatalogTable.Column> absent = statements.absentColumns();

    Map<Integer, byte[]> preserved = new HashMap<>();
    statements
        .deleteReturningAbsent()
        .query(session, batch, row -> Map.entry(row.getInt(1), fields(row, absent.size())))
        .forEach(entry -> preserved.put(entry.getKey(), entry.getValue()));

    RowShape shape = widened(batch.shape(), absent);
    BatchBuilder whole = new BatchBuilder(batch.table(), batch.kind(), shape);
    int start = 0;
    for (int row = 0; row < batch.rows(); row++) {
      int end = TupleLayout.end(batch.tuples(), start);
      byte[] more = preserved.get(row);
      if (more != null) {
        byte[] tuple = new byte[end - start + more.length];
        ByteBuffer.wrap(tuple)
            .put(batch.tuples(), start, end - start)
            .put(more)
            .putShort(0, (short) shape.size());
        whole.add(tuple, batch.positions().get(row));
      }
      start = end;
    }
    return Stream.of(whole.build(), batch.select(row -> !preserved.containsKey(row)))
        .filter(part -> part.rows() > 0)
        .toList();
  }

  private static RowShape widened(RowShape shape, List<CatalogTable.Column> absent) {
    Stream<RowShape.Field> added =
        absent.stream()
            .map(c -> new RowShape.Field(c.target().ordinal(), c.name(), WireType.LITERAL));
    return new RowShape(Stream.concat(shape.fields().stream(), added).toList());
  }

  /** Encodes the columns after the row index as tuple fields, in PostgreSQL's text format. */
  private static byte[] fields(ResultSet row, int count) throws SQLException {
    ByteArrayOutputStream fields = new ByteArrayOutputStream();
    for (int column = 2; column < 2 + count; column++) {
      String text = row.getString(column);
      byte[] bytes = text == null ? new byte[0] : text.getBytes(StandardCharsets.UTF_8);
      int length = text == null ? -1 : bytes.length;
      fields.writeBytes(ByteBuffer.allocate(Integer.BYTES).putInt(length).array());
      fields.writeBytes(bytes);
    }
    return fields.toByteArray();
  }
}
