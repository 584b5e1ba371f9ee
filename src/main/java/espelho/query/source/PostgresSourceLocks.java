package espelho.query.source;

import espelho.connector.postgres.session.PostgresSession;
import espelho.model.EspelhoException;
import java.sql.SQLException;
import java.util.List;
import java.util.function.BiConsumer;

/**
 * Takes ACCESS SHARE on a source's tables, since one that is truncated or rewritten after a
 * snapshot reads as empty in it. A query for no rows takes the locks: LOCK TABLE refuses
 * materialized views, foreign tables and users with SELECT on some columns only.
 */
final class PostgresSourceLocks {
  private static final int ATTEMPTS = 5;
  private static final String LOCK_NOT_AVAILABLE = "55P03";

  /**
   * Finds locked tables that were rewritten after the snapshot was taken: pg_class is read as of
   * the snapshot, while pg_relation_filenode returns the current file.
   */
  private static final String REWRITTEN =
      """
      select from pg_catalog.pg_locks l left join pg_catalog.pg_class c on c.oid = l.relation
      where l.locktype = 'relation' and l.pid = pg_catalog.pg_backend_pid()
        and (c.oid is null or (c.relfilenode <> 0 and c.relfilenode <> pg_catalog.pg_relation_filenode(c.oid)))
      """;

  private PostgresSourceLocks() {}

  /** Begins a snapshot in which the queries' tables cannot be truncated or rewritten. */
  static void begin(
      PostgresSession session, List<String> queries, BiConsumer<String, SQLException> onLockFailure)
      throws SQLException {
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
      session.execute("begin isolation level repeatable read, read only");
      for (String query : queries) {
        session.execute("savepoint locking");
        try {
          session.execute(query + " LIMIT 0");
        } catch (SQLException e) {
          if (session.connection().isClosed()) {
            throw e;
          }
          session.execute("rollback to locking");
          onLockFailure.accept(query, e);
        }
        session.execute("release locking");
      }
      // The first query took the snapshot before it had any lock.
      if (queries.isEmpty() || session.execute(REWRITTEN) == 0) {
        return;
      }
      session.execute("rollback");
    }
    throw new EspelhoException(
        EspelhoException.Kind.TRANSIENT,
        "The source's tables kept being truncated or rewritten while a snapshot was taken. Run again.");
  }

  /**
   * Takes a reader's lock with a short timeout. Otherwise it could queue behind a TRUNCATE that
   * waits for the snapshot's exporter, which waits for the reader. The server cannot detect that
   * deadlock, and every other user of the table would queue too.
   */
  static void lockOrFail(PostgresSession session, String select, SqlCondition where)
      throws SQLException {
    String usual = session.queryOne("show lock_timeout", row -> row.getString(1));
    session.execute("set local lock_timeout = '1s'");
    try {
      session.execute(select + where.where() + " LIMIT 0", where.arguments());
    } catch (SQLException e) {
      if (!LOCK_NOT_AVAILABLE.equals(e.getSQLState())) {
        throw e;
      }
      throw new EspelhoException(
          EspelhoException.Kind.TRANSIENT,
          "Another session is waiting to truncate or alter the table at the source, so the read gave way. Run again.");
    }
    session.execute("select pg_catalog.set_config('lock_timeout', ?, true)", usual);
  }
}
