package espelho.connector.postgres.write;

import espelho.commit.store.BlockedRows;
import espelho.commit.target.BlockedRowWaitPolicy;
import espelho.commit.target.CommitTarget.Outcome;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.deadletter.DeadLetter;
import espelho.model.Batch;
import espelho.model.EspelhoException;
import espelho.model.TableName;
import espelho.model.WriteCounts;
import java.sql.SQLException;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Applies a commit's steps in one transaction. If PostgreSQL may have rejected some data, it rolls
 * back and repeats the transaction with {@link BisectingWriter}.
 */
final class CommitTransaction implements PendingCommit {
  private static final Logger LOG = LoggerFactory.getLogger(CommitTransaction.class);

  /**
   * Half of PostgreSQL's default {@code deadlock_timeout}. The server cannot see that a part which
   * has been written waits for the others, so only a timeout ends a wait for that part's locks.
   */
  private static final String LIMIT_LOCK_WAITS = "set local lock_timeout = '500ms'";

  private final PostgresSession session;
  private final LockedTables tables;

  /** Each step's batches for each table, in the order of writing. */
  private final List<Map.Entry<TableName, List<Batch>>> parts;

  private final Map<TableName, Integer> lastParts = new HashMap<>();
  private final Set<TableName> sources = new TreeSet<>();
  private final DeadLetterSink.@Nullable Factory sinkFactory;
  private final BlockedRowWaitPolicy wait;
  private @Nullable TableName writing;

  /** The result of {@link #writeUncommitted}, while its transaction is open. */
  private @Nullable Outcome uncommitted;

  /** The error with which PostgreSQL may have rejected some data. */
  private @Nullable SQLException refusal;

  CommitTransaction(
      PostgresSession session,
      LockedTables tables,
      DeadLetterSink.@Nullable Factory sinkFactory,
      List<List<Batch>> steps,
      BlockedRowWaitPolicy wait) {
    this.sinkFactory = sinkFactory;
    this.session = session;
    this.tables = tables;
    this.wait = wait;

    parts = steps.stream().flatMap(step -> byTable(step).entrySet().stream()).toList();
    for (int part = 0; part < parts.size(); part++) {
      lastParts.put(parts.get(part).getKey(), part);
    }
    sources.addAll(lastParts.keySet());
    sources.addAll(wait.rows().keySet());
    sources.remove(DeadLetter.NO_TABLE);
  }

  /**
   * Writes the rows and leaves the transaction open. Rolls back instead if that needs a long wait
   * for a lock or is refused: {@link #commit} deals with both. Throws only transient failures.
   *
   * @param checkDeferred also checks deferred constraints, so that the commit cannot be refused
   */
  void writeUncommitted(boolean checkDeferred) {
    try {
      uncommitted =
          tables.uncommitted(
              session,
              sources,
              () -> {
                session.execute(LIMIT_LOCK_WAITS);
                Outcome outcome = new Attempt(false).write();
                session.execute(
                    (checkDeferred ? "set constraints all immediate; " : "")
                        + "set local lock_timeout = default");
                return outcome;
              });
    } catch (SQLException e) {
      if (PostgresErrors.mayBeDataError(e)) {
        refusal = e;
      } else if (explain(e).isTransient() && !PostgresErrors.isLockFailure(e)) {
        throw explain(e);
      }
    } catch (EspelhoException e) {
      if (e.isTransient()) {
        throw e;
      }
    }
  }

  boolean isOpen() {
    return uncommitted != null;
  }

  Outcome uncommitted() {
    return Objects.requireNonNull(uncommitted);
  }

  /** The target table that was being written when the last attempt failed. */
  Optional<TableName> failedTable() {
    return Optional.ofNullable(writing);
  }

  PostgresSession session() {
    return session;
  }

  @Override
  public Outcome commit(BeforeCommit beforeCommit) {
    try {
      if (refusal == null) {
        try {
          return commitPlainly(beforeCommit);
        } catch (SQLException e) {
          if (!PostgresErrors.mayBeDataError(e)) {
            throw e;
          }
          refusal = e;
        }
      }
      LOG.info(
          "PostgreSQL refused a write{}: {}. Repeating the transaction in smaller parts, to find the rows.",
          writing == null ? "" : " to " + writing,
          PostgresErrors.describe(refusal));
      return commitBisecting(beforeCommit);
    } catch (SQLException e) {
      throw explain(e);
    }
  }

  @Override
  public void rollBack() {
    if (uncommitted != null) {
      uncommitted = null;
      session.rollBack();
    }
  }

  private EspelhoException explain(SQLException error) {
    return PostgresErrors.explain(error, writing == null ? "committing" : "writing " + writing);
  }

  private Outcome commitPlainly(BeforeCommit beforeCommit) throws SQLException {
    Outcome written = uncommitted;
    uncommitted = null;
    if (written == null) {
      return tables.transaction(session, sources, () -> new Attempt(false).write(beforeCommit));
    }
    session.inTransaction(() -> beforeCommit.accept(written));
    return written;
  }

  /**
   * A deferred constraint may show only once the rows that fail earlier have been set apart, which
   * takes a second attempt.
   */
  private Outcome commitBisecting(BeforeCommit beforeCommit) throws SQLException {
    boolean failedAtCommit = writing == null;
    try {
      return commitBisecting(failedAtCommit, beforeCommit);
    } catch (SQLException e) {
      if (failedAtCommit || writing != null || !PostgresErrors.isDataError(e)) {
        throw e;
      }
      return commitBisecting(true, beforeCommit);
    }
  }

  private Outcome commitBisecting(boolean failedAtCommit, BeforeCommit beforeCommit)
      throws SQLException {
    return tables.transaction(
        session,
        sources,
        () -> {
          if (failedAtCommit) {
            // To find the row, a deferred constraint must fail at its statement.
            session.execute("set constraints all immediate");
          }
          return new Attempt(true).write(beforeCommit);
        });
  }

  /** One attempt at the transaction, holding the state that a rollback discards. */
  private final class Attempt {
    private final boolean bisecting;
    private final @Nullable DeadLetterSink deadLetters;
    private final Map<TableName, WriteCounts> written = new HashMap<>();
    private final Map<TableName, List<BlockedRows>> blocked = new TreeMap<>(wait.rows());

    Attempt(boolean bisecting) throws SQLException {
      this.bisecting = bisecting;
      deadLetters = sinkFactory == null ? null : sinkFactory.open(session, tables);
    }

    Outcome write(BeforeCommit beforeCommit) throws SQLException {
      Outcome outcome = write();
      beforeCommit.accept(outcome);
      return outcome;
    }

    Outcome write() throws SQLException {
      for (int part = 0; part < parts.size(); part++) {
        TableName source = parts.get(part).getKey();
        boolean lastStep = Objects.equals(lastParts.get(source), part);
        write(source, parts.get(part).getValue(), lastStep, false);
      }
      for (Map.Entry<TableName, List<BlockedRows>> table : wait.rows().entrySet()) {
        if (!lastParts.containsKey(table.getKey())
            && table.getValue().stream()
                .anyMatch(rows -> rows.sinceMillis() <= wait.overdueMillis())) {
          write(table.getKey(), List.of(), true, false);
        }
      }
      if (wait.withRows(blocked).isOverLimit()) {
        rejectAllBlocked();
      }
      if (deadLetters != null) {
        deadLetters.checkLimit();
      }
      writing = null;
      return new Outcome(written, blocked);
    }

    private void rejectAllBlocked() throws SQLException {
      try {
        for (TableName source : List.copyOf(blocked.keySet())) {
          write(source, List.of(), true, true);
        }
      } catch (EspelhoException e) {
        throw e.kind() != EspelhoException.Kind.BAD_RECORD
            ? e
            : new EspelhoException(
                e.kind(),
                e.getMessage()
                    + " The rows that wait for a unique value have outgrown a quarter of buffer_mb; if later changes free those values, raising it is enough.");
      }
    }

    private void write(TableName source, List<Batch> batches, boolean lastStep, boolean allOverdue)
        throws SQLException {
      List<Batch> rows = rowsOf(batches);
      if (!rows.isEmpty() || blocked.containsKey(source)) {
        TableWriter writer = tables.writer(source);
        writing = writer.table().name();
        BlockedRowBuffer waiting =
            new BlockedRowBuffer(writer, blocked.getOrDefault(source, List.of()), wait);
        if (allOverdue || !waiting.canMatch(rows)) {
          BlockedRowBuffer overdue =
              new BlockedRowBuffer(writer, waiting.rows(), BlockedRowWaitPolicy.NONE);
          BisectingWriter retry = new BisectingWriter(session, writer, deadLetters, overdue);
          count(source, retry.write(List.of(), true));
          noteWritten(source, List.of());
          waiting.keepOnly(Set.of());
        }
        boolean hasLaterDeadLetter =
            deadLetters != null
                && waiting.makeOverdueFor(deadLettersIn(batches), deadLetters.sourceTimeZone());
        rows = waiting.absorb(rows);
        if (!bisecting) {
          for (Batch batch : rows) {
            count(source, writer.write(session, batch));
          }
        }
        if (bisecting || !waiting.isEmpty()) {
          BisectingWriter slow = new BisectingWriter(session, writer, deadLetters, waiting);
          count(source, slow.write(bisecting ? rows : List.of(), lastStep || hasLaterDeadLetter));
        }
        blocked.compute(source, (same, before) -> waiting.isEmpty() ? null : waiting.rows());
      }
      noteWritten(source, batches);
    }

    private void count(TableName source, WriteCounts more) {
      written.merge(source, more, WriteCounts::plus);
    }

    private void noteWritten(TableName source, List<Batch> batches) throws SQLException {
      if (deadLetters != null) {
        deadLetters.written(source, batches);
      }
    }
  }

  private static List<DeadLetter> deadLettersIn(List<Batch> batches) {
    return batches.stream()
        .filter(batch -> batch.kind() == Batch.Kind.REFUSED)
        .flatMap(batch -> batch.split().stream())
        .map(row -> DeadLetter.read(row.tuples(), 0))
        .toList();
  }

  /** The batches that hold rows, without the records that the source rejected. */
  private List<Batch> rowsOf(List<Batch> batches) {
    Batch last = batches.isEmpty() ? null : batches.get(batches.size() - 1);
    if (last != null && last.kind() == Batch.Kind.REFUSED && sinkFactory == null) {
      throw new EspelhoException(
          EspelhoException.Kind.MISCONFIGURED,
          "The job's state holds a record from %s that was refused, and is waiting to become a dead letter. Set on_bad_record: dead_letter for one more run."
              .formatted(last.positions().get(0)));
    }
    return batches.stream().filter(batch -> batch.kind() != Batch.Kind.REFUSED).toList();
  }

  private static Map<TableName, List<Batch>> byTable(List<Batch> step) {
    return step.stream()
        .sorted(Comparator.comparing(Batch::kind))
        .collect(Collectors.groupingBy(Batch::table, TreeMap::new, Collectors.toList()));
  }
}
