package espelho.connector.postgres.session;

import espelho.model.EspelhoException;
import espelho.model.TableName;
import java.nio.charset.StandardCharsets;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.locks.LockSupport;

/**
 * One advisory lock per target table, which shuts out a second writer. A writer first takes all the
 * locks exclusively, and then holds them shared in each of its sessions. So the next writer gets in
 * only when all those sessions have ended.
 */
public final class AdvisoryLocks {
  /** Long enough for the sessions of a writer that has just stopped to end. */
  private static final Duration ACQUIRE_TIMEOUT = Duration.ofSeconds(3);

  private static final Duration POLL_INTERVAL = Duration.ofMillis(50);

  private static final Duration EXIT_POLL_INTERVAL = Duration.ofMillis(20);
  private static final String KEYS = " from pg_catalog.unnest(?::pg_catalog.int8[]) as key";

  private static final String HELD =
      """
      from pg_catalog.pg_locks l left join pg_catalog.pg_stat_activity a using (pid)
      where l.locktype = 'advisory' and l.granted and l.objsubid = 1
        and l.database = (select oid from pg_catalog.pg_database
                          where datname = pg_catalog.current_database())
        and (l.classid::pg_catalog.int8 << 32 | l.objid::pg_catalog.int8) = any (?::pg_catalog.int8[])
      """;

  private final long[] keys;

  public AdvisoryLocks(Collection<TableName> targets) {
    keys = targets.stream().mapToLong(AdvisoryLocks::key).sorted().distinct().toArray();
  }

  /** Based on the name, to survive DROP and CREATE. Every release must derive the same key. */
  public static long key(TableName table) {
    byte[] name = ("espelho " + SqlNames.quote(table)).getBytes(StandardCharsets.UTF_8);
    return UUID.nameUUIDFromBytes(name).getLeastSignificantBits();
  }

  /** The application name of some session that holds one of the locks. */
  public Optional<String> holder(PostgresSession session) throws SQLException {
    String sql = "select coalesce(a.application_name, '') " + HELD + " limit 1";
    return session.query(sql, row -> row.getString(1), keys).stream().findFirst();
  }

  /** Terminates leftover sessions with this application name, and takes the locks. */
  public void acquire(PostgresSession first, String applicationName) throws SQLException {
    SiblingSessions.terminateAll(first);
    long deadline = System.nanoTime() + ACQUIRE_TIMEOUT.toNanos();
    // Poll, since waiting in the server's queue would keep the holder's new sessions from joining.
    while (!callForAllKeys(first, "pg_try_advisory_lock")) {
      first.execute("select pg_catalog.pg_advisory_unlock_all()");
      if (System.nanoTime() - deadline > 0) {
        throw heldByAnother(holder(first).orElse(applicationName), applicationName);
      }
      LockSupport.parkNanos(POLL_INTERVAL.toNanos());
    }
    if (!callForAllKeys(first, "pg_try_advisory_lock_shared")
        || !callForAllKeys(first, "pg_advisory_unlock")) {
      throw lost();
    }
  }

  /**
   * Shares the locks with another session. That session must then see the first one still holding
   * them, which proves that no other writer came between and that both reach the same server.
   */
  public void join(PostgresSession another, int firstBackend) throws SQLException {
    if (!callForAllKeys(another, "pg_try_advisory_lock_shared")) {
      throw lost();
    }
    requireHeld(another, firstBackend);
  }

  public void requireHeld(PostgresSession session, int backend) throws SQLException {
    String sql =
        "select pg_catalog.count(*) "
            + HELD
            + " and pid = ? and a.application_name = pg_catalog.current_setting('application_name')";
    if (session.queryOne(sql, row -> row.getInt(1), keys, backend) != keys.length) {
      throw lost();
    }
  }

  private boolean callForAllKeys(PostgresSession session, String function) throws SQLException {
    String sql = "select pg_catalog." + function + "(key)" + KEYS;
    return !session.query(sql, row -> row.getBoolean(1), keys).contains(false);
  }

  private static EspelhoException heldByAnother(String holder, String applicationName) {
    if (holder.equals(applicationName)) {
      return new EspelhoException(
          EspelhoException.Kind.TRANSIENT, "An earlier session on the target has not ended yet.");
    }
    return new EspelhoException(
        EspelhoException.Kind.SUPERSEDED,
        "Another copy is already writing to these tables (application_name \"%s\" in pg_stat_activity). Stop one of the two."
            .formatted(holder));
  }

  private static EspelhoException lost() {
    return new EspelhoException(
        EspelhoException.Kind.TRANSIENT, "The session that locked the target's tables has ended.");
  }

  /** For the cutover. Returns once no session can write without acquiring the locks again. */
  public void terminateHolders(PostgresSession session, Duration timeout) throws SQLException {
    // A session may join while the first ones are terminating, but not once they have gone.
    terminateCurrent(session, timeout);
    terminateCurrent(session, timeout);
  }

  private void terminateCurrent(PostgresSession session, Duration timeout) throws SQLException {
    List<Integer> backends = holders(session);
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
    while (holders(session).stream().anyMatch(backends::contains)) {
      if (System.nanoTime() - deadline > 0) {
        throw new EspelhoException(
            EspelhoException.Kind.TRANSIENT,
            "A session that writes to these tables has not ended within query_timeout_seconds. Stop the job.");
      }
      LockSupport.parkNanos(EXIT_POLL_INTERVAL.toNanos());
    }
  }

  /** The process ids of the sessions that hold any of the locks. */
  public List<Integer> holders(PostgresSession session) throws SQLException {
    return session.query("select distinct pid " + HELD, row -> row.getInt(1), keys);
  }
}
