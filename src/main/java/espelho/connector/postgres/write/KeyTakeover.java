package espelho.connector.postgres.write;

import espelho.buffer.ModeColumnPrefix;
import espelho.connector.postgres.session.PostgresSession;
import espelho.model.Batch;
import espelho.model.KafkaOffset;
import espelho.model.RowShape;
import espelho.model.TableMode;
import espelho.model.TupleLayout;
import espelho.model.WriteCounts;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Gives overdue rows their {@code primary_key}, after they have waited for another source row to
 * leave it. That is no error, since the topic may end within a transaction. The displaced row waits
 * in turn, and comes back if the key is freed before it moves on itself.
 */
record KeyTakeover(
    PostgresSession session,
    TableWriter writer,
    @Nullable DeadLetterSink deadLetters,
    BlockedRowBuffer blocked) {
  private static final Logger LOG = LoggerFactory.getLogger(KeyTakeover.class);

  /** Of several rows with one key, the last to be published keeps it. */
  WriteCounts write() throws SQLException {
    List<Batch> rows =
        blocked.takeOverdueWithSourceKey().stream()
            .filter(this::isActive)
            .sorted(Comparator.comparingLong(KeyTakeover::offset))
            .toList();
    WriteCounts written = WriteCounts.NOTHING;
    for (Batch row : rows) {
      written = written.plus(takeOver(row));
    }
    if (written.upserted() > 0) {
      LOG.warn(
          "Rows of {} have displaced other source rows with the same primary_key: {}, waiting since {}. Unless the topic ends within a transaction, primary_key is not unique at the source: make it the source's own key.",
          writer.table().name(),
          written.upserted(),
          rows.get(0).positions().get(0));
    }
    return written;
  }

  private WriteCounts takeOver(Batch row) throws SQLException {
    BatchStatements statements = writer.statements(row);
    List<byte[]> holders =
        statements.selectOtherHolder().query(session, row, holder -> tupleOf(holder.getBytes(1)));
    WriteCounts written =
        new BisectingWriter(session, writer, deadLetters)
            .write(List.of(row.withSourceKey(List.of())));
    if (written.ignored() > 0) {
      // A load row never overwrites.
      blocked.addDisplaced(row);
    } else if (written.upserted() > 0 && !holders.isEmpty()) {
      RowShape sent =
          new RowShape(
              statements.fields().stream()
                  .map(field -> row.shape().fields().get(field.position()))
                  .toList());
      RowShape whole = DeleteForReinsert.widened(sent, statements.absentColumns());
      blocked.addDisplaced(
          new Batch(row.table(), Batch.Kind.UPSERT, whole, holders.get(0), row.positions()));
    }
    return written;
  }

  /** A record's binary form is a tuple's, with a wider count and each field's type before it. */
  private static byte[] tupleOf(byte[] record) {
    ByteBuffer in = ByteBuffer.wrap(record);
    ByteBuffer tuple = ByteBuffer.allocate(record.length).putShort((short) in.getInt());
    for (int start = in.position() + Integer.BYTES; start < record.length; ) {
      int end = TupleLayout.fieldEnd(record, start);
      tuple.put(record, start, end - start);
      start = end + Integer.BYTES;
    }
    return Arrays.copyOf(tuple.array(), tuple.position());
  }

  private boolean isActive(Batch row) {
    return writer.mode() != TableMode.SOFT_DELETE || ModeColumnPrefix.isActive(row.tuples());
  }

  private static long offset(Batch row) {
    return row.positions().get(0) instanceof KafkaOffset position ? position.offset() : 0;
  }
}
