package espelho.connector.postgres.write;

import espelho.commit.target.CommitTarget.Outcome;
import java.sql.SQLException;

/** A commit's changes, which may already be written in transactions that are still open. */
public interface PendingCommit {
  /** Runs last before anything commits, for example to update the commit record. */
  interface BeforeCommit {
    void accept(Outcome outcome) throws SQLException;
  }

  /** Writes what is not yet written, and commits. Leaves no transaction open if it fails. */
  Outcome commit(BeforeCommit beforeCommit);

  void rollBack();
}
