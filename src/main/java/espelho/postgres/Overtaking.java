package espelho.postgres;

import espelho.model.Batch;
import espelho.model.Key;
import espelho.model.Letter;
import espelho.model.Op;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Notes, in a table's open letters, the changes that have since been written to their rows. */
final class Overtaking {
  private final Session session;
  private final LetterBox box;
  private final TableWriter writer;
  private final Map<Long, Letter> open = new TreeMap<>();

  Overtaking(Session session, LetterBox box, TableWriter writer, List<StoredLetter> letters) {
    this.session = session;
    this.box = box;
    this.writer = writer;
    letters.forEach(stored -> open.put(stored.id(), stored.letter()));
  }

  /**
   * @param rejected those of its kind's rows that were not written
   */
  void by(Batch batch, List<Batch> rejected) throws SQLException {
    Op op = Rejection.op(batch.kind());
    if (op == null || open.isEmpty()) {
      return;
    }
    Statements statements = writer.statements(batch);
    BatchKeys keys = new BatchKeys(statements, box.sourceTimeZone());
    Set<Key> written = new HashSet<>(keys.ofRows(batch));
    for (Batch row : rejected) {
      if (row.shape().equals(batch.shape())) {
        keys.ofRows(row).forEach(written::remove);
      }
    }
    Set<String> kept =
        statements.absent().stream().map(CatalogueTable.Column::name).collect(Collectors.toSet());
    for (Map.Entry<Long, Letter> entry : open.entrySet()) {
      Letter letter = entry.getValue();
      if (keys.ofLetter(letter).filter(written::contains).isPresent()) {
        // A name that the table no longer has may be that of any column which was just written.
        Letter left =
            letter.after(
                op, letter.owed().stream().filter(column -> !kept.contains(column)).toList());
        if (!left.equals(letter)) {
          box.update(session, entry.getKey(), left);
          entry.setValue(left);
        }
      }
    }
    open.values().removeIf(letter -> letter.standing() == Letter.Standing.OVERTAKEN);
  }
}
