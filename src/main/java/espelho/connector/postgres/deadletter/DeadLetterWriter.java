package espelho.connector.postgres.deadletter;

import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.write.DeadLetterSink;
import espelho.connector.postgres.write.LockedTables;
import espelho.connector.postgres.write.RejectedRow;
import espelho.connector.postgres.write.TableWriter;
import espelho.deadletter.DeadLetter;
import espelho.model.Batch;
import espelho.model.SourcePosition;
import espelho.model.TableBinding;
import espelho.model.TableMode;
import espelho.model.TableName;
import espelho.model.TableShaping;
import java.sql.SQLException;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Stores one transaction's dead letters, in that transaction. Changes reach a row in source order,
 * so any write after a dead letter was stored supersedes it, and no positions need comparing.
 */
final class DeadLetterWriter implements DeadLetterSink {
  private final PostgresSession session;
  private final DeadLetterStore store;
  private final LockedTables tables;
  private final Set<TableName> tablesWithOpen;
  private final List<RejectedRow> rejections = new ArrayList<>();
  private @Nullable DeadLetter lastOpened;

  DeadLetterWriter(PostgresSession session, DeadLetterStore store, LockedTables tables)
      throws SQLException {
    this.session = session;
    this.store = store;
    this.tables = tables;
    store.lock(session, false);
    tablesWithOpen = new HashSet<>(store.countOpen(session).keySet());
  }

  /** Fails as soon as the limit is passed: isolating each row takes several statements. */
  @Override
  public void reject(RejectedRow rejection) {
    rejections.add(rejection);
    if (rejections.size() > store.limit()) {
      throw DeadLetter.unreadable(rejection.reason(), "").overLimitError(store.limit());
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
        case CLEAR -> store.supersedeAll(session, tables.binding(source));
        case REFUSED -> storeRejectedBySource(source, ofKind);
        default -> supersedeAndStore(source, ofKind, rejected);
      }
    }
    rejections.clear();
  }

  @Override
  public ZoneId sourceTimeZone() {
    return store.sourceTimeZone();
  }

  @Override
  public int limit() {
    return store.limit();
  }

  /** A transaction that opens no dead letter may always commit: it may be closing some. */
  @Override
  public void checkLimit() throws SQLException {
    if (lastOpened != null && store.totalOpen(session) > store.limit()) {
      throw lastOpened.overLimitError(store.limit());
    }
  }

  private void supersedeAndStore(TableName source, List<Batch> batches, List<RejectedRow> rejected)
      throws SQLException {
    TableWriter writer = tables.writer(source);
    if (tablesWithOpen.contains(source) && writer.mode() != TableMode.HISTORY) {
      List<Batch> unwritten = rejected.stream().map(RejectedRow::row).toList();
      store.supersede(session, writer, source, Long.MAX_VALUE, batches, unwritten);
    }
    for (RejectedRow rejection : rejected) {
      Batch row = rejection.row();
      DeadLetter deadLetter =
          rejection.toDeadLetter(session, writer.statements(row), writer.mode());
      store(source, row.positions().get(0), deadLetter, row);
    }
  }

  /** The change buffer has already applied this step's later changes to these dead letters. */
  private void storeRejectedBySource(TableName source, List<Batch> batches) throws SQLException {
    for (Batch batch : batches) {
      for (Batch row : batch.split()) {
        store(source, row.positions().get(0), DeadLetter.read(row.tuples(), 0), null);
      }
    }
  }

  private void store(
      TableName source, SourcePosition position, DeadLetter deadLetter, @Nullable Batch row)
      throws SQLException {
    TableBinding binding = source.equals(DeadLetter.NO_TABLE) ? null : tables.binding(source);
    String target = binding == null ? "" : binding.target().toString();
    TableShaping shaping = binding == null ? TableShaping.NONE : binding.shaping();
    store.store(session, source, target, shaping, position, deadLetter, row);
    if (deadLetter.status() != DeadLetter.Status.OVERTAKEN) {
      tablesWithOpen.add(source);
      lastOpened = deadLetter;
    }
  }
}
