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

/** Updates a table's open dead letters when later changes are written to the same keys. */
final class SupersededDeadLetters {
  private final PostgresSession session;
  private final DeadLetterStore store;
  private final TableWriter writer;
  private final Map<Long, DeadLetter> open = new TreeMap<>();

  SupersededDeadLetters(
      PostgresSession session,
      DeadLetterStore store,
      TableWriter writer,
      List<StoredDeadLetter> deadLetters) {
    this.session = session;
    this.store = store;
    this.writer = writer;
    deadLetters.forEach(stored -> open.put(stored.id(), stored.deadLetter()));
  }

  /**
   * Applies a written batch to the dead letters.
   *
   * @param rejected rows of the batch's kind that were not written
   */
  void apply(Batch batch, List<Batch> rejected) throws SQLException {
    Op op = RejectedRow.op(batch.kind());
    if (op == null || open.isEmpty()) {
      return;
    }
    BatchStatements statements = writer.statements(batch);
    BatchKeyReader keys = new BatchKeyReader(statements, store.sourceTimeZone());
    Set<RowKey> written = new HashSet<>(keys.ofRows(batch));
    for (Batch row : rejected) {
      if (row.shape().equals(batch.shape())) {
        keys.ofRows(row).forEach(written::remove);
      }
    }
    Set<String> untouched =
        statements.absentColumns().stream()
            .map(CatalogTable.Column::name)
            .collect(Collectors.toSet());
    for (Map.Entry<Long, DeadLetter> entry : open.entrySet()) {
      DeadLetter deadLetter = entry.getValue();
      if (keys.ofDeadLetter(deadLetter).filter(written::contains).isPresent()) {
        // A pending name that the table lacks may be a renamed column that was just written, so it
        // counts as superseded too.
        DeadLetter updated =
            deadLetter.afterChange(
                op,
                deadLetter.pendingColumns().stream()
                    .filter(column -> !untouched.contains(column))
                    .toList());
        if (!updated.equals(deadLetter)) {
          store.update(session, entry.getKey(), updated);
          entry.setValue(updated);
        }
      }
    }
    open.values().removeIf(deadLetter -> deadLetter.status() == DeadLetter.Status.OVERTAKEN);
  }
}
