package espelho.connector.postgres.write;

import espelho.commit.BlockedRowWait;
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
 * The slow way to write, for after PostgreSQL has rejected some data. It halves batches until it
 * has the rows at fault. Rows that only stand in each other's way are deleted and inserted again. A
 * row that some other row blocks waits, until it is overdue. Any other row becomes a dead letter,
 * or stops the job.
 */
public final class BisectingWriter {
  /**
   * Finding each conflicting row spares the others their delete triggers, but must not grow into a
   * statement per row when a whole table is renumbered.
   */
  private static final int MOST_HALVINGS = 200;

  /**
   * Where each blocked row blocks the next, a round finds only one more. The rest then wait too.
   */
  private static final int MOST_ROUNDS = 10;

  private static final String DEFERRABLE =
      """
      select from pg_catalog.pg_index where not indimmediate and (indrelid = ?::pg_catalog.oid
        or indrelid in (select relid from pg_catalog.pg_partition_tree(?::pg_catalog.oid)))
      """;

  /** {@code error} is null for a conflict that was found without one. */
  private record Failure(RowKey key, @Nullable SQLException error) {}

  private final PostgresSession session;
  private final TableWriter writer;
  private final BlockedRowBuffer blocked;
  private final @Nullable DeadLetterSink deadLetters;
  private int halvings;
  private int explained;

  /** A writer that lets no row wait. */
  public BisectingWriter(
      PostgresSession session, TableWriter writer, @Nullable DeadLetterSink deadLetters) {
    this(
        session, writer, deadLetters, new BlockedRowBuffer(writer, List.of(), BlockedRowWait.NONE));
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

  /** Writes one step's batches for this table, which are in the order of their kinds. */
  public WriteCounts write(List<Batch> batches) throws SQLException {
    return write(batches, true);
  }

  /**
   * The same, and then tries the blocked rows again.
   *
   * @param rejectOverdue false while a later step of the transaction may still free them
   */
  WriteCounts write(List<Batch> batches, boolean rejectOverdue) throws SQLException {
    List<Batch> waiting = blocked.takeAll();
    WriteCounts written = WriteCounts.NOTHING;
    for (Batch batch : Stream.concat(batches.stream(), waiting.stream()).toList()) {
      written = written.plus(bisect(batch));
    }
    return written.plus(replace(rejectOverdue));
  }

  private WriteCounts bisect(Batch batch) throws SQLException {
    return session.savepoint(
        () -> writer.write(session, batch),
        error -> {
          if (batch.kind() == Batch.Kind.CLEAR) {
            throw error;
          } else if (mayFitLater(batch, error)
              && (batch.rows() == 1 || ++halvings > MOST_HALVINGS)) {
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
          PostgresErrors.isConflict(error) || !writer.statements(batch).fixed().isEmpty();
      case LOAD -> PostgresErrors.isConflict(error) && writer.mode() != TableMode.HISTORY;
      default -> false;
    };
  }

  /**
   * Takes the blocked rows out and puts them back. One that cannot come back must not have been
   * taken out, and may then be in another's way, so each round starts afresh without it.
   */
  private WriteCounts replace(boolean rejectOverdue) throws SQLException {
    Set<RowKey> staying = new HashSet<>();
    for (int rounds = 0; rounds < MOST_ROUNDS; rounds++) {
      List<Batch> rows = blocked.batchesExcept(staying);
      if (rows.isEmpty()) {
        break;
      }
      session.execute("savepoint replacing");
      // All must be out of the way before any comes back, whichever batch they are in.
      List<Batch> returning = new ArrayList<>();
      for (Batch batch : rows) {
        returning.addAll(
            batch.kind() == Batch.Kind.LOAD
                ? List.of(batch)
                : DeleteForReinsert.takeOut(session, writer.statements(batch), batch));
      }
      List<Failure> failures = new ArrayList<>();
      explained = 0;
      WriteCounts written = WriteCounts.NOTHING;
      for (Batch batch : returning) {
        written = written.plus(putBack(batch, failures, rejectOverdue));
      }
      if (failures.isEmpty()) {
        session.execute("release replacing");
        blocked.keepOnly(staying);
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
          staying.add(failure.key);
        }
      }
    }
    return WriteCounts.NOTHING;
  }

  private WriteCounts putBack(Batch batch, List<Failure> failures, boolean rejectOverdue)
      throws SQLException {
    boolean skipConflicts = batch.rows() > 1 && canSkipConflicts(batch);
    return session.savepoint(
        () ->
            skipConflicts
                ? insertSkippingConflicts(batch, failures, rejectOverdue)
                : writer.write(session, batch),
        error -> {
          if (batch.rows() == 1) {
            failures.add(new Failure(blocked.keysOf(batch).get(0), error));
            return WriteCounts.NOTHING;
          }
          return putBack(firstHalf(batch), failures, rejectOverdue)
              .plus(putBack(secondHalf(batch), failures, rejectOverdue));
        });
  }

  /**
   * Finds all the blocked rows of a batch in two statements, where halving takes several for each.
   */
  private WriteCounts insertSkippingConflicts(
      Batch batch, List<Failure> failures, boolean rejectOverdue) throws SQLException {
    BatchStatements statements = writer.statements(batch);
    BatchColumn.rejectRounding(batch, statements.slots());
    long inserted = statements.insertUnlessConflict().execute(session, batch);
    Set<Integer> numbers =
        Set.copyOf(statements.missing().query(session, batch, row -> row.getInt(1)));
    Batch left = batch.select(numbers::contains);
    WriteCounts written =
        batch.kind() == Batch.Kind.LOAD
            ? new WriteCounts(inserted, batch.rows() - left.rows() - inserted, 0, 0)
            : new WriteCounts(0, 0, inserted, 0);
    Iterator<Batch> rows = left.split().iterator();
    for (RowKey key : blocked.keysOf(left)) {
      Batch row = rows.next();
      // Only the server's error names the index, and it is needed only for rows that get rejected.
      if (rejectOverdue && blocked.isOverdue(key) && explained++ <= mostRejections()) {
        written = written.plus(putBack(row, failures, true));
      } else {
        failures.add(new Failure(key, null));
      }
    }
    return written;
  }

  private int mostRejections() {
    return deadLetters == null ? 0 : deadLetters.limit();
  }

  /**
   * PostgreSQL cannot skip on a deferrable index, and a trigger's skip would look like a conflict.
   */
  private boolean canSkipConflicts(Batch batch) throws SQLException {
    CatalogTable table = writer.table();
    return !table.maySkipRows()
        && (batch.kind() == Batch.Kind.UPSERT || writer.mode() == TableMode.UPSERT)
        && session.execute(DEFERRABLE, table.oid(), table.oid()) == 0;
  }

  private void reject(Batch row, SQLException error) throws SQLException {
    EspelhoException refusal = RejectedRowError.explain(session, writer, row, error);
    if (deadLetters == null) {
      throw refusal;
    }
    deadLetters.reject(new RejectedRow(row, String.valueOf(refusal.getMessage())));
  }
}
