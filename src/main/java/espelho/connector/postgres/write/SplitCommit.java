package espelho.connector.postgres.write;

import espelho.commit.target.CommitTarget.Outcome;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.model.TableName;
import espelho.model.WriteCounts;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.stream.Stream;

/**
 * One commit as several transactions, each on a session of its own.
 *
 * <p>No part commits until all are written. So a rejected row leaves nothing behind, and two parts
 * that touch one row or one unique value cannot both succeed: one waits for the other's lock, and
 * times out. The first part has the commit record, and commits last. After a crash between the
 * parts the commit is therefore still in doubt, and is applied again.
 */
final class SplitCommit implements PendingCommit {
  private final ExtraSessions sessions;
  private final CommitTransaction first;
  private final List<CommitTransaction> others;
  private final Set<TableName> failedTables = new TreeSet<>();

  /** The sessions of the other parts are on loan, which ends with the commit or the rollback. */
  SplitCommit(ExtraSessions sessions, CommitTransaction first, List<CommitTransaction> others) {
    this.sessions = sessions;
    this.first = first;
    this.others = List.copyOf(others);
  }

  /** Writes all parts at once. Unless it returns true, all are rolled back. */
  boolean writeUncommitted() {
    List<CompletableFuture<Void>> parts = new ArrayList<>();
    others.forEach(part -> parts.add(sessions.inBackground(() -> part.writeUncommitted(true))));
    // On the caller's thread. The future keeps its failure until the other parts have ended.
    parts.add(CompletableFuture.runAsync(() -> first.writeUncommitted(true), Runnable::run));
    boolean written = false;
    try {
      CompletableFuture.allOf(parts.toArray(CompletableFuture<?>[]::new)).join();
      written = first.isOpen() && others.stream().allMatch(CommitTransaction::isOpen);
      Stream.concat(Stream.of(first), others.stream())
          .flatMap(CommitTransaction::failedTables)
          .forEach(failedTables::add);
      return written;
    } catch (CompletionException e) {
      throw e.getCause() instanceof RuntimeException failure ? failure : e;
    } finally {
      if (!written) {
        rollBack();
      }
    }
  }

  /** The target tables at which parts failed. */
  Set<TableName> failedTables() {
    return failedTables;
  }

  @Override
  public Outcome commit(BeforeCommit beforeCommit) {
    Map<TableName, WriteCounts> written = new HashMap<>(first.uncommitted().written());
    for (CommitTransaction part : others) {
      part.uncommitted()
          .written()
          .forEach((table, counts) -> written.merge(table, counts, WriteCounts::plus));
    }
    Outcome outcome = new Outcome(written, first.uncommitted().blocked());
    try {
      first
          .session()
          .inTransaction(
              () -> {
                // First, because updating the record proves that this is still the writer.
                beforeCommit.accept(outcome);
                for (CommitTransaction part : others) {
                  part.session().commit();
                }
              });
    } catch (SQLException e) {
      closeOthers();
      throw PostgresErrors.explain(e, "committing");
    } catch (RuntimeException e) {
      closeOthers();
      throw e;
    }
    others.forEach(part -> sessions.giveBack(part.session()));
    return outcome;
  }

  @Override
  public void rollBack() {
    first.rollBack();
    // Explicitly, so that their locks are free before the rows are written again.
    others.forEach(CommitTransaction::rollBack);
    closeOthers();
  }

  /** A session that has failed may be broken, and a new one costs little. */
  private void closeOthers() {
    for (CommitTransaction part : others) {
      part.session().close();
      sessions.endLoan();
    }
  }
}
