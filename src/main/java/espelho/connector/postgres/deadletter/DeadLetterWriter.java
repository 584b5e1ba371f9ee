package espelho.connector.postgres.deadletter;

import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.write.DeadLetterSink;
import espelho.connector.postgres.write.LockedTables;
import espelho.connector.postgres.write.RejectedRow;
import espelho.connector.postgres.write.TableWriter;
import espelho.deadletter.DeadLetter;
import espelho.model.Batch;
import espelho.model.SourcePosition;
import espelho.model.TableMode;
import espelho.model.TableName;
import espelho.model.TupleLayout;
import java.sql.SQLException;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the dead letters of one transaction, in it. Changes reach a row in source order, so
 * whatever is written after a letter was stored has overtaken it, and no positions need comparing.
 */
final class DeadLetterWriter implements DeadLetterSink {
  private final PostgresSession session;
  private final DeadLetterStore box;
  private final LockedTables tables;
  private final Set<TableName> withLetters;
  private final List<RejectedRow> rejections = new ArrayList<>();
  private @Nullable DeadLetter lastOpened;

  DeadLetterWriter(PostgresSession session, DeadLetterStore box, LockedTables tables)
      throws SQLException {
    this.session = session;
    this.box = box;
    this.tables = tables;
    box.lock(session, false);
    withLetters = new HashSet<>(box.countOpen(session).keySet());
  }

  /**
   * Stops early where everything is rejected, since each such row takes several statements to find.
   */
  @Override
  public void reject(RejectedRow rejection) {
    rejections.add(rejection);
    if (rejections.size() > box.limit()) {
      throw DeadLetter.unreadable(rejection.reason(), "").overLimit(box.limit());
    }
  }

  @Override
  public void written(TableName source, List<Batch> batches) throws SQLException {
    for (Batch.Kind kind : Batch.Kind.values()) {
      List<Batch> ofKind = batches.stream().filter(batch -> batch.kind() == kind).toList();
      // A row that was blocked may be rejected in a step that has no batch of its kind.
      List<RejectedRow> rejected =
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

  @Override
  public ZoneId sourceTimeZone() {
    return box.sourceTimeZone();
  }

  @Override
  public int limit() {
    return box.limit();
  }

  /** A transaction that opens no letter may always go on: it may be about to close some. */
  @Override
  public void checkLimit() throws SQLException {
    if (lastOpened != null && box.totalOpen(session) > box.limit()) {
      throw lastOpened.overLimit(box.limit());
    }
  }

  private void settle(TableName source, List<Batch> batches, List<RejectedRow> rejected)
      throws SQLException {
    TableWriter writer = tables.writer(source);
    if (withLetters.contains(source) && writer.mode() != TableMode.HISTORY) {
      SupersededDeadLetters superseded =
          new SupersededDeadLetters(
              session, box, writer, box.keyed(session, source, Long.MAX_VALUE));
      for (Batch batch : batches) {
        superseded.by(batch, rejected.stream().map(RejectedRow::row).toList());
      }
    }
    for (RejectedRow rejection : rejected) {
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
      for (SourcePosition origin : batch.origins()) {
        store(source, origin, DeadLetter.read(batch.tuples(), start), null);
        start = TupleLayout.end(batch.tuples(), start);
      }
    }
  }

  private void store(
      TableName source, SourcePosition position, DeadLetter letter, @Nullable Batch row)
      throws SQLException {
    String target =
        source.equals(DeadLetter.NO_TABLE) ? "" : tables.binding(source).target().toString();
    box.store(session, source, target, position, letter, row);
    if (letter.standing() != DeadLetter.Standing.OVERTAKEN) {
      withLetters.add(source);
      lastOpened = letter;
    }
  }
}
