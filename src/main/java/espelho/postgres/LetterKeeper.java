package espelho.postgres;

import espelho.model.Batch;
import espelho.model.Letter;
import espelho.model.Position;
import espelho.model.TableMode;
import espelho.model.TableName;
import espelho.model.Tuples;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the dead letters of one transaction, in it. Changes reach a row in source order, so
 * whatever is written after a letter was stored has overtaken it, and no positions need comparing.
 */
final class LetterKeeper {
  private final Session session;
  private final LetterBox box;
  private final LiveTables tables;
  private final Set<TableName> withLetters;
  private final List<Rejection> rejections = new ArrayList<>();
  private @Nullable Letter lastOpened;

  LetterKeeper(Session session, LetterBox box, LiveTables tables) throws SQLException {
    this.session = session;
    this.box = box;
    this.tables = tables;
    box.lock(session, false);
    withLetters = new HashSet<>(box.countOpen(session).keySet());
  }

  /**
   * Stops early where everything is rejected, since each such row takes several statements to find.
   */
  void reject(Rejection rejection) {
    rejections.add(rejection);
    if (rejections.size() > box.limit()) {
      throw Letter.unreadable(rejection.reason(), "").overLimit(box.limit());
    }
  }

  /**
   * To be called when one step's batches for a table have been written, in the order of their
   * kinds.
   */
  void written(TableName source, List<Batch> batches) throws SQLException {
    for (Batch.Kind kind : Batch.Kind.values()) {
      List<Batch> ofKind = batches.stream().filter(batch -> batch.kind() == kind).toList();
      // A row that was blocked may be rejected in a step that has no batch of its kind.
      List<Rejection> rejected =
          rejections.stream().filter(rejection -> rejection.row().kind() == kind).toList();
      if (ofKind.isEmpty() && rejected.isEmpty()) {
        continue;
      }
      switch (kind) {
        case CLEAR -> box.emptied(session, tables.binding(source));
        case REFUSED -> storeRefused(source, ofKind);
        default -> settle(source, ofKind, rejected);
      }
    }
    rejections.clear();
  }

  int limit() {
    return box.limit();
  }

  /** A transaction that opens no letter may always go on: it may be about to close some. */
  void checkLimit() throws SQLException {
    if (lastOpened != null && box.totalOpen(session) > box.limit()) {
      throw lastOpened.overLimit(box.limit());
    }
  }

  private void settle(TableName source, List<Batch> batches, List<Rejection> rejected)
      throws SQLException {
    TableWriter writer = tables.writer(source);
    if (withLetters.contains(source) && writer.mode() != TableMode.HISTORY) {
      Overtaking overtaking =
          new Overtaking(session, box, writer, box.keyed(session, source, Long.MAX_VALUE));
      for (Batch batch : batches) {
        overtaking.by(batch, rejected.stream().map(Rejection::row).toList());
      }
    }
    for (Rejection rejection : rejected) {
      Batch row = rejection.row();
      store(
          source,
          row.origins().get(0),
          rejection.letter(session, writer.statements(row), writer.mode()),
          row);
    }
  }

  /** The folder has already settled what this step's changes overtake of these. */
  private void storeRefused(TableName source, List<Batch> batches) throws SQLException {
    for (Batch batch : batches) {
      int start = 0;
      for (Position origin : batch.origins()) {
        store(source, origin, Letter.read(batch.tuples(), start), null);
        start = Tuples.end(batch.tuples(), start);
      }
    }
  }

  private void store(TableName source, Position position, Letter letter, @Nullable Batch row)
      throws SQLException {
    String target =
        source.equals(Letter.NO_TABLE) ? "" : tables.binding(source).target().toString();
    box.store(session, source, target, position, letter, row);
    if (letter.standing() != Letter.Standing.OVERTAKEN) {
      withLetters.add(source);
      lastOpened = letter;
    }
  }
}
