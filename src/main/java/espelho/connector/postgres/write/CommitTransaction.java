package espelho.connector.postgres.write;

import espelho.commit.target.BlockedRowWaitPolicy;
import espelho.commit.target.CommitTarget.Outcome;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.deadletter.DeadLetter;
import espelho.model.Batch;
import espelho.model.EspelhoException;
import espelho.model.TableName;
import java.sql.SQLException;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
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

  private final List<List<Batch>> steps;
  private final Set<TableName> sources = new TreeSet<>();
  private final DeadLetterSink.@Nullable Factory sinkFactory;
  private final BlockedRowWaitPolicy wait;
  private @Nullable WriteAttempt attempt;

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
    this.steps = steps;
    steps.forEach(step -> step.forEach(batch -> sources.add(batch.table())));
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
                Outcome outcome = newAttempt(false).write();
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

  /**
   * The target tables that may have made {@link #writeUncommitted} fail. A deferred constraint
   * fails after the last write, so it may be any table's.
   */
  Stream<TableName> failedTables() {
    if (isOpen()) {
      return Stream.empty();
    }
    return writing() != null
        ? Stream.ofNullable(writing())
        : sources.stream().map(source -> tables.writer(source).table().name());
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
          writing() == null ? "" : " to " + writing(),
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
    return PostgresErrors.explain(error, writing() == null ? "committing" : "writing " + writing());
  }

  private Outcome commitPlainly(BeforeCommit beforeCommit) throws SQLException {
    Outcome written = uncommitted;
    uncommitted = null;
    if (written == null) {
      return tables.transaction(session, sources, () -> newAttempt(false).write(beforeCommit));
    }
    session.inTransaction(() -> beforeCommit.accept(written));
    return written;
  }

  /**
   * A deferred constraint may show only once the rows that fail earlier have been set apart, which
   * takes a second attempt.
   */
  private Outcome commitBisecting(BeforeCommit beforeCommit) throws SQLException {
    boolean failedAtCommit = writing() == null;
    try {
      return commitBisecting(failedAtCommit, beforeCommit);
    } catch (SQLException e) {
      if (failedAtCommit || writing() != null || !PostgresErrors.isDataError(e)) {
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
          return newAttempt(true).write(beforeCommit);
        });
  }

  private WriteAttempt newAttempt(boolean bisecting) throws SQLException {
    attempt = new WriteAttempt(session, tables, sinkFactory, steps, wait, bisecting);
    return attempt;
  }

  /** The target table at which the last attempt failed, or null if it wrote them all. */
  private @Nullable TableName writing() {
    return attempt == null ? null : attempt.writing();
  }
}
