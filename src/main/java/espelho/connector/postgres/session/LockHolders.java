package espelho.connector.postgres.session;

import espelho.model.EspelhoException;
import espelho.model.TableName;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** Terminates the sessions that hold some tables' {@link AdvisoryLocks}. Used by the cutover. */
public final class LockHolders {
  private static final Duration POLL_INTERVAL = Duration.ofMillis(20);

  private static final String HOLDERS = "select distinct pid " + AdvisoryLocks.HELD;

  private final PostgresSession session;
  private final long[] keys;

  public LockHolders(PostgresSession session, Collection<TableName> targets) {
    this.session = session;
    keys = targets.stream().mapToLong(AdvisoryLocks::key).toArray();
  }

  /** Returns once no session can write without acquiring the locks again. */
  public void terminate(Duration timeout) throws SQLException {
    // A session may join while the first ones are terminating, but not once they have gone.
    terminateCurrent(timeout);
    terminateCurrent(timeout);
  }

  private void terminateCurrent(Duration timeout) throws SQLException {
    List<Integer> backends = holders();
    for (int backend : backends) {
      try {
        session.execute("select pg_catalog.pg_terminate_backend(?)", backend);
      } catch (SQLException e) {
        if (!PostgresErrors.state(e).equals(PostgresErrors.NO_PRIVILEGE)) {
          throw e;
        }
        throw new EspelhoException(
            EspelhoException.Kind.MISCONFIGURED,
            "The role %s may not end the session that writes to these tables (pid %s). Stop the job, or use the role that it runs as."
                .formatted(SqlNames.quote(session.role()), backend));
      }
    }
    long deadline = System.nanoTime() + timeout.toNanos();
    while (holders().stream().anyMatch(backends::contains)) {
      if (System.nanoTime() - deadline > 0) {
        throw new EspelhoException(
            EspelhoException.Kind.TRANSIENT,
            "A session that writes to these tables has not ended within query_timeout_seconds. Stop the job.");
      }
      LockSupport.parkNanos(POLL_INTERVAL.toNanos());
    }
  }

  private List<Integer> holders() throws SQLException {
    return session.query(HOLDERS, row -> row.getInt(1), keys);
  }
}
