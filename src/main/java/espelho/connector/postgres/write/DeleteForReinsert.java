package espelho.connector.postgres.write;

import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.session.PostgresSession;
import espelho.model.Batch;
import espelho.model.BatchBuilder;
import espelho.model.RowShape;
import espelho.model.WireType;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.sql.ResultSet;
import java.sql.SQLException;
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

    BatchStatements.BoundStatement delete = statements.deleteReturningAbsent();
    Map<Integer, byte[]> preserved =
        session.queryMap(
            delete.sql(),
            row -> row.getInt(1),
            row -> fields(row, absent.size()),
            delete.parameters(batch));

    RowShape shape = widened(batch.shape(), absent);
    BatchBuilder whole = new BatchBuilder(batch.table(), batch.kind(), shape);
    List<Batch> rows = batch.split();
    for (int row = 0; row < rows.size(); row++) {
      byte[] more = preserved.get(row);
      if (more != null) {
        byte[] own = rows.get(row).tuples();
        ByteBuffer tuple = ByteBuffer.allocate(own.length + more.length).put(own).put(more);
        whole.add(tuple.putShort(0, (short) shape.size()).array(), batch.positions().get(row));
      }
    }
    return Stream.of(whole.build(), batch.select(row -> !preserved.containsKey(row)))
        .filter(part -> part.rows() > 0)
        .toList();
  }

  static RowShape widened(RowShape shape, List<CatalogTable.Column> absent) {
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
