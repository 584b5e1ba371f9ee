package espelho.connector.postgres.check;

import espelho.commit.store.TargetWalPosition;
import espelho.config.PostgresSettings;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.CheckFindings;
import java.sql.SQLException;
import java.util.Optional;

/** Checks the server and database: version, encoding, connection limit and writability. */
public final class ServerCheck {
  private static final int OLDEST_VERSION = 12;

  private static final String FACTS =
      """
      select pg_catalog.pg_is_in_recovery() as standby,
        pg_catalog.current_setting('transaction_read_only') = 'on' as read_only,
        pg_catalog.current_setting('server_encoding') as encoding,
        least(
          pg_catalog.current_setting('max_connections')::int
            - pg_catalog.current_setting('superuser_reserved_connections')::int,
          (select nullif(rolconnlimit, -1) from pg_catalog.pg_roles where rolname = session_user),
          (select nullif(datconnlimit, -1) from pg_catalog.pg_database
           where datname = pg_catalog.current_database())) as connections
      """;

  private record Facts(boolean standby, boolean readOnly, String encoding, int connections) {}

  private ServerCheck() {}

  /** Returns whether the server is new enough for its catalog to be read. */
  public static boolean checkVersion(PostgresSession session, CheckFindings findings)
      throws SQLException {
    int version = session.majorVersion();
    if (version < OLDEST_VERSION) {
      findings.problem(
          "The target runs PostgreSQL " + version + ".", "Use " + OLDEST_VERSION + " or later.");
    }
    return version >= OLDEST_VERSION;
  }

  /** Returns the server's WAL position, unless it is a standby. */
  public static Optional<TargetWalPosition> check(
      PostgresSession session, PostgresSettings settings, CheckFindings findings)
      throws SQLException {
    Facts facts = facts(session);
    if (!facts.encoding().equals("UTF8")) {
      findings.problem(
          "The database %s has the encoding %s, which cannot hold all text faithfully."
              .formatted(settings.database(), facts.encoding()),
          "Use a database made with: CREATE DATABASE ... ENCODING 'UTF8' TEMPLATE template0;");
    }
    if (facts.connections() < settings.maxConnections()) {
      findings.warning(
          "The target's connection limit is %s, below max_connections (%s), so loads will use fewer."
              .formatted(facts.connections(), settings.maxConnections()),
          "Raise the limit of the role, database or server, or lower target.max_connections.");
    }
    if (facts.standby()) {
      // Transient, since during a failover the name may lead to the standby for a while.
      findings.problem(
          "The target is a read-only standby.", "Point target.host at the primary.", true);
      return Optional.empty();
    }
    if (facts.readOnly()) {
      findings.problem(
          "The target is read-only: default_transaction_read_only is on.",
          "Run: ALTER ROLE %s IN DATABASE %s SET default_transaction_read_only = off;"
              .formatted(SqlNames.quote(session.role()), SqlNames.quote(settings.database())));
    }
    return Optional.of(new WalPositionQuery(session).read());
  }

  public static boolean isReadOnly(PostgresSession session) throws SQLException {
    return facts(session).readOnly();
  }

  private static Facts facts(PostgresSession session) throws SQLException {
    return session.queryOne(
        FACTS,
        row -> new Facts(row.getBoolean(1), row.getBoolean(2), row.getString(3), row.getInt(4)));
  }
}
