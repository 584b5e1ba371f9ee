package espelho.connector.postgres.session;

import java.sql.SQLException;

/** Ends other sessions of the same writer: those with this session's login and application name. */
public final class SiblingSessions {
  private static final String TERMINATE =
      """
      select pg_catalog.pg_terminate_backend(pid) from pg_catalog.pg_stat_activity
      where application_name = pg_catalog.current_setting('application_name')
        and usename = session_user and datname = pg_catalog.current_database()
        and pid <> pg_catalog.pg_backend_pid()
      """;

  private static final String SET_ROLE = "select pg_catalog.set_config('role', ?, false)";

  private SiblingSessions() {}

  static void terminateAll(PostgresSession session) throws SQLException {
    asLogin(session, () -> session.execute(TERMINATE));
  }

  /** Unlike a cancel request, this is not lost if it arrives before the statement. */
  public static void terminate(PostgresSession session, int backend) throws SQLException {
    asLogin(session, () -> session.execute(TERMINATE + "and pid = ?", backend));
  }

  /**
   * A login may be set up to switch to the tables' owner, which may not end that login's sessions.
   * After a failure, the session is to be closed.
   */
  private static void asLogin(PostgresSession session, PostgresSession.Action action)
      throws SQLException {
    String role = session.queryOne("show role", row -> row.getString(1));
    session.execute(SET_ROLE, "none");
    action.run();
    session.execute(SET_ROLE, role);
  }
}
