package espelho.connector.postgres.session;

import java.sql.SQLException;
import java.time.Duration;
import java.util.Map;
import java.util.TreeMap;

/** Gives every session the same settings, whatever the defaults of the JVM, role and server. */
final class SessionSetup {
  private static final Map<String, String> FIXED =
      Map.ofEntries(
          Map.entry("TimeZone", "UTC"),
          Map.entry("DateStyle", "ISO, YMD"),
          Map.entry("IntervalStyle", "postgres"),
          Map.entry("extra_float_digits", "3"),
          Map.entry("bytea_output", "hex"),
          Map.entry("array_nulls", "on"),
          Map.entry("xmloption", "content"),
          Map.entry("row_security", "on"),
          Map.entry("default_transaction_isolation", "read committed"),
          Map.entry("idle_session_timeout", "0"),
          Map.entry("idle_in_transaction_session_timeout", "0"),
          Map.entry("transaction_timeout", "0"),
          Map.entry("tcp_keepalives_idle", "" + AbortableSocket.KEEPALIVE_IDLE_SECONDS),
          Map.entry("tcp_keepalives_interval", "" + AbortableSocket.KEEPALIVE_INTERVAL_SECONDS),
          Map.entry("tcp_keepalives_count", "" + AbortableSocket.KEEPALIVE_COUNT),
          // Lets a session that waits for a lock notice a dead client, and release its own locks.
          Map.entry("client_connection_check_interval", "1s"),
          Map.entry("jit", "off"),
          // Keys come sorted, so probing the index is cheaper than the planner assumes.
          Map.entry("random_page_cost", "1.1"));

  /** The join leaves out settings that this version of the server does not have. */
  private static final String SQL =
      """
      select pg_catalog.set_config(name, wanted.value, false)
      from rows from (pg_catalog.unnest(?::pg_catalog.text[]), pg_catalog.unnest(?::pg_catalog.text[]))
        as wanted (name, value)
      join pg_catalog.pg_settings using (name)
      where (name <> 'synchronous_commit' or setting = 'off')
        and (name <> 'client_connection_check_interval' or pg_catalog.version() like '%linux%')
      """;

  private SessionSetup() {}

  static void apply(PostgresSession session, Duration queryTimeout) throws SQLException {
    Map<String, String> wanted = new TreeMap<>(FIXED);
    wanted.put("synchronous_commit", "on");
    wanted.put("statement_timeout", "" + Math.min(queryTimeout.toMillis(), Integer.MAX_VALUE));
    session.execute(
        SQL, wanted.keySet().toArray(String[]::new), wanted.values().toArray(String[]::new));
  }
}
