package espelho.connector.postgres.write;

import espelho.buffer.ModeColumnPrefix;
import espelho.connector.postgres.session.PostgresSession;
import espelho.model.Batch;
import espelho.model.KafkaOffset;
import espelho.model.TableMode;
import espelho.model.WriteCounts;
import java.sql.SQLException;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Writes overdue rows by {@code primary_key} alone, after they have waited for another source row
 * to leave it. That is no error: the topic may end within a transaction, whose rest will write the
 * other row under its new key.
 */
final class KeyTakeover {
  private static final Logger LOG = LoggerFactory.getLogger(KeyTakeover.class);

  private KeyTakeover() {}

  /** {@code rows} are batches of one. Of several with one key, the last to be published stays. */
  static WriteCounts write(
      PostgresSession session,
      TableWriter writer,
      @Nullable DeadLetterSink deadLetters,
      List<Batch> rows)
      throws SQLException {
    List<Batch> active =
        rows.stream()
            .filter(
                row ->
                    writer.mode() != TableMode.SOFT_DELETE
                        || ModeColumnPrefix.isActive(row.tuples()))
            .sorted(Comparator.comparingLong(KeyTakeover::offset))
            .toList();
    WriteCounts written = WriteCounts.NOTHING;
    for (Batch row : active) {
      Batch byKeyAlone = row.withSourceKey(List.of());
      written =
          written.plus(
              new BisectingWriter(session, writer, deadLetters).write(List.of(byKeyAlone)));
    }
    if (written.upserted() > 0) {
      LOG.warn(
          "Rows of {} replace other source rows that have the same primary_key: {}, waiting since {}. Unless the topic ends within a transaction, primary_key is not unique at the source: make it the source's own key.",
          writer.table().name(),
          written.upserted(),
          active.get(0).positions().get(0));
    }
    return written;
  }

  private static long offset(Batch row) {
    return row.positions().get(0) instanceof KafkaOffset position ? position.offset() : 0;
  }
}
