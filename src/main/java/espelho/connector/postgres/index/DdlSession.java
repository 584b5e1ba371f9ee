package espelho.connector.postgres.index;

import espelho.connector.postgres.session.PostgresSession;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Map;
import java.util.TreeMap;

/** Gives a session the settings under which a definition means the same whenever it is run. */
final class DdlSession {
  private static final Map<String, String> FOR_DEFINITIONS =
      Map.of(
          "search_path",
          "pg_catalog, pg_temp",
          "standard_conforming_strings",
          "on",
          "quote_all_identifiers",
          "off");

  private static final String GET =
      "select name, pg_catalog.current_setting(name) from pg_catalog.unnest(?::pg_catalog.text[]) name";
  private static final String SET =
      "select pg_catalog.set_config(name, value, false) from unnest(?::pg_catalog.text[], ?::pg_catalog.text[]) as wanted (name, value)";

  private DdlSession() {}

  /**
   * Runs the work under these further settings, and then puts the earlier ones back. After a
   * failure they stay, until the transaction is rolled back or the session closed.
   */
  static <T> T run(PostgresSession session, Map<String, String> more, PostgresSession.Work<T> work)
      throws SQLException {
    Map<String, String> wanted = new TreeMap<>(FOR_DEFINITIONS);
    wanted.putAll(more);
    Map<String, String> before =
        session.queryMap(
            GET,
            row -> row.getString(1),
            row -> row.getString(2),
            (Object) wanted.keySet().toArray(String[]::new));
    set(session, wanted);
    T result = work.run();
    set(session, before);
    return result;
  }

  /** Without a deadline, and without taking the operator {@code ?} for a parameter. */
  static void execute(PostgresSession session, String sql) throws SQLException {
    try (Statement statement = session.connection().createStatement()) {
      statement.setEscapeProcessing(false);
      statement.execute(sql);
    }
  }

  private static void set(PostgresSession session, Map<String, String> settings)
      throws SQLException {
    session.execute(
        SET, settings.keySet().toArray(String[]::new), settings.values().toArray(String[]::new));
  }
}
