package espelho.connector.postgres.write;

import espelho.commit.target.BlockedRowWaitPolicy;
import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.model.Batch;
import espelho.model.EspelhoException;
import espelho.model.RowKey;
import espelho.model.TableMode;
import espelho.model.WriteCounts;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The slow write path, used after PostgreSQL has rejected some data. It bisects batches to find the
 * rejected rows. Rows that only conflict with each other are deleted and reinserted. A row that
 * conflicts with some other row waits in a {@link BlockedRowBuffer} until it is overdue. Any other
 * rejected row becomes a dead letter, or stops the job.
 */
public final class BisectingWriter {
  /**
   * Isolating each conflicting row spares the other rows their delete triggers. This limit avoids
   * one statement per row when a whole table is renumbered.
   */
  private static final int MAX_BISECTIONS = 200;

  /** In a chain of rows that block each other, a round finds one more. Any left stay blocked. */
  private static final int MAX_ROUNDS = 10;

  private static final String DEFERRABLE =
      """
      select from pg_catalog.pg_index where not indimmediate and (indrelid = ?::pg_catalog.oid
        or indrelid in (select relid from pg_catalog.pg_partition_tree(?::pg_catalog.oid)))
      """;

  /** {@code error} is null for a conflict that ON CONFLICT DO NOTHING skipped. */
  private record Failure(RowKey key, @Nullable SQLException error) {}

  private final PostgresSession session;
  private final TableWriter writer;
  private final BlockedRowBuffer blocked;
  private final @Nullable DeadLetterSink deadLetters;
  private int bisections;
  private int errorsProvoked;

  /** Creates a writer that rejects blocked rows at once. */
  public BisectingWriter(
      PostgresSession session, TableWriter writer, @Nullable DeadLetterSink deadLetters) {
    this(
        session,
        writer,
        deadLetters,
        new BlockedRowBuffer(writer, List.of(), BlockedRowWaitPolicy.NONE));
  }

  BisectingWriter(
      PostgresSession session,
      TableWriter writer,
      @Nullable DeadLetterSink deadLetters,
      BlockedRowBuffer blocked) {
    this.deadLetters = deadLetters;
    this.session = session;
    this.writer = writer;
    this.blocked = blocked;
  }

  /** Writes one step's batches for this table. They must be sorted by kind. */
  public WriteCounts write(List<Batch> batches) throws SQLException {
    return write(batches, true);
  }

  /** Also retries the blocked rows. Overdue ones are spared while a later step may free them. */
  WriteCounts write(List<Batch> batches, boolean rejectOverdue) throws SQLException {
    List<Batch> waiting = blocked.takeAll();
    WriteCounts written = WriteCounts.NOTHING;
    for (Batch batch : Stream.concat(batches.stream(), waiting.stream()).toList()) {
      written = written.plus(bisect(batch));
    }
    written = written.plus(reinsertBlocked(rejectOverdue));
    return rejectOverdue
        ? written.plus(new KeyTakeover(session, writer, deadLetters, blocked).write())
        : written;
  }

  private WriteCounts bisect(Batch batch) throws SQLException {
    return writer.attempt(
        session,
        batch,
        () -> writer.write(session, batch),
        error -> {
          if (batch.kind() == Batch.Kind.CLEAR) {
            throw error;
          } else if (mayFitLater(batch, error)
              && (batch.rows() == 1 || ++bisections > MAX_BISECTIONS)) {
            blocked.add(batch);
          } else if (batch.rows() == 1) {
            reject(batch, error);
          } else {
            return bisect(firstHalf(batch)).plus(bisect(secondHalf(batch)));
          }
          return WriteCounts.NOTHING;
        });
  }

  private static Batch firstHalf(Batch batch) {
    int half = batch.rows() / 2;
    return batch.select(row -> row < half);
  }

  private static Batch secondHalf(Batch batch) {
    int half = batch.rows() / 2;
    return batch.select(row -> row >= half);
  }

  private boolean mayFitLater(Batch batch, SQLException error) {
    return switch (batch.kind()) {
      case UPSERT ->
          PostgresErrors.isConflict(error) || !writer.statements(batch).identityFields().isEmpty();
      case LOAD -> PostgresErrors.isConflict(error) && writer.mode() != TableMode.HISTORY;
      default -> false;
    };
  }

  /**
   * Deletes the blocked rows and inserts their new images. A row that cannot be reinserted must
   * keep its old image, which may block others, so the round is rolled back and repeated without
   * it.
   */
  private WriteCounts reinsertBlocked(boolean rejectOverdue) throws SQLException {
    Set<RowKey> stillBlocked = new HashSet<>();
    for (int rounds = 0; rounds < MAX_ROUNDS; rounds++) {
      List<Batch> rows = blocked.batchesExcept(stillBlocked);
      if (rows.isEmpty()) {
        break;
      }
      session.execute("savepoint replacing");
      // Delete the rows of all batches before reinserting any.
      List<Batch> deleted = new ArrayList<>();
      for (Batch batch : rows) {
        deleted.addAll(
            batch.kind() == Batch.Kind.LOAD
                ? List.of(batch)
                : DeleteForReinsert.deleteAndPreserve(session, writer.statements(batch), batch));
      }
      List<Failure> failures = new ArrayList<>();
      errorsProvoked = 0;
      WriteCounts written = WriteCounts.NOTHING;
      for (Batch batch : deleted) {
        written = written.plus(reinsert(batch, failures, rejectOverdue));
      }
      if (failures.isEmpty()) {
        session.execute("release replacing");
        blocked.keepOnly(stillBlocked);
        return written;
      }
      session.execute("rollback to replacing; release replacing");
      for (Failure failure : failures) {
        SQLException error = failure.error;
        if (error != null
            && (!PostgresErrors.isConflict(error)
                || (rejectOverdue && blocked.isOverdue(failure.key)))) {
          reject(blocked.remove(failure.key), error);
          rounds = 0;
        } else {
          stillBlocked.add(failure.key);
        }
      }
    }
    return WriteCounts.NOTHING;
  }

  private WriteCounts reinsert(Batch batch, List<Failure> failures, boolean rejectOverdue)
      throws SQLException {
    boolean skipConflicts = batch.rows() > 1 && canSkipConflicts(batch);
    return writer.attempt(
        session,
        batch,
        () ->
            skipConflicts
                ? insertSkippingConflicts(batch, failures, rejectOverdue)
                : writer.write(session, batch),
        error -> {
          if (batch.rows() == 1) {
            failures.add(new Failure(blocked.keysOf(batch).get(0), error));
            return WriteCounts.NOTHING;
          }
          return reinsert(firstHalf(batch), failures, rejectOverdue)
              .plus(reinsert(secondHalf(batch), failures, rejectOverdue));
        });
  }

  /** Finds all the blocked rows of a batch in two statements; bisecting takes several per row. */
  private WriteCounts insertSkippingConflicts(
      Batch batch, List<Failure> failures, boolean rejectOverdue) throws SQLException {
    BatchStatements statements = writer.statements(batch);
    BatchColumn.rejectRounding(batch, statements.fields());
    long inserted = statements.insertUnlessConflict().execute(session, batch);
    Set<Integer> numbers =
        Set.copyOf(statements.selectMissing().query(session, batch, row -> row.getInt(1)));
    Batch left = batch.select(numbers::contains);
    WriteCounts written =
        batch.kind() == Batch.Kind.LOAD
            ? new WriteCounts(inserted, batch.rows() - left.rows() - inserted, 0, 0)
            : new WriteCounts(0, 0, inserted, 0);
    Iterator<Batch> rows = left.split().iterator();
    for (RowKey key : blocked.keysOf(left)) {
      Batch row = rows.next();
      // Only the server's error names the index, so provoke it for rows that will be rejected.
      if (rejectOverdue && blocked.isOverdue(key) && errorsProvoked++ <= maxRejections()) {
        written = written.plus(reinsert(row, failures, true));
      } else {
        failures.add(new Failure(key, null));
      }
    }
    return written;
  }

  private int maxRejections() {
    return deadLetters == null ? 0 : deadLetters.limit();
  }

  /** ON CONFLICT fails on a deferrable index, and a trigger's skip looks like a conflict. */
  private boolean canSkipConflicts(Batch batch) throws SQLException {
    CatalogTable table = writer.table();
    return !table.maySkipRows()
        && (batch.kind() == Batch.Kind.UPSERT || writer.mode() == TableMode.UPSERT)
        && session.execute(DEFERRABLE, table.oid(), table.oid()) == 0;
  }

  private void reject(Batch row, SQLException error) throws SQLException {
    EspelhoException rejection = RejectedRow.explain(session, writer, row, error);
    if (deadLetters == null) {
      throw rejection;
    }
    deadLetters.reject(new RejectedRow(row, String.valueOf(rejection.getMessage())));
  }
}
