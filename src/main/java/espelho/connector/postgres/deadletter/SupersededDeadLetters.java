package espelho.connector.postgres.deadletter;

import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.write.BatchKeyReader;
import espelho.connector.postgres.write.BatchStatements;
import espelho.connector.postgres.write.RejectedRow;
import espelho.connector.postgres.write.TableWriter;
import espelho.deadletter.DeadLetter;
import espelho.model.Batch;
import espelho.model.Op;
import espelho.model.RowKey;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Notes, in a table's open letters, the changes that have since been written to their rows. */
final class SupersededDeadLetters {
  private final PostgresSession session;
  private final DeadLetterStore box;
  private final TableWriter writer;
  private final Map<Long, DeadLetter> open = new TreeMap<>();

  SupersededDeadLetters(
      PostgresSession session,
      DeadLetterStore box,
      TableWriter writer,
      List<StoredDeadLetter> letters) {
    this.session = session;
    this.box = box;
    this.writer = writer;
    letters.forEach(stored -> open.put(stored.id(), stored.letter()));
  }

  /**
   * @param rejected those of its kind's rows that were not written
   */
  void by(Batch batch, List<Batch> rejected) throws SQLException {
    Op op = RejectedRow.op(batch.kind());
    if (op == null || open.isEmpty()) {
      return;
    }
    BatchStatements statements = writer.statements(batch);
    BatchKeyReader keys = new BatchKeyReader(statements, box.sourceTimeZone());
    Set<RowKey> written = new HashSet<>(keys.ofRows(batch));
    for (Batch row : rejected) {
      if (row.shape().equals(batch.shape())) {
        keys.ofRows(row).forEach(written::remove);
      }
    }
    Set<String> kept =
        statements.absent().stream().map(CatalogTable.Column::name).collect(Collectors.toSet());
    for (Map.Entry<Long, DeadLetter> entry : open.entrySet()) {
      DeadLetter letter = entry.getValue();
      if (keys.ofLetter(letter).filter(written::contains).isPresent()) {
        // A name that the table no longer has may be that of any column which was just written.
        DeadLetter left =
            letter.after(
                op, letter.owed().stream().filter(column -> !kept.contains(column)).toList());
        if (!left.equals(letter)) {
          box.update(session, entry.getKey(), left);
          entry.setValue(left);
        }
      }
    }
    open.values().removeIf(letter -> letter.standing() == DeadLetter.Standing.OVERTAKEN);
  }
}
