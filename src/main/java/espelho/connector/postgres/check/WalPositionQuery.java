package espelho.connector.postgres.check;

import espelho.commit.store.TargetWalPosition;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reads a server's identity and WAL position, which later reveal a restore or a failover. A managed
 * service may withhold either. Use it outside transactions, which a refusal would abort.
 */
public final class WalPositionQuery {
  private static final Logger LOG = LoggerFactory.getLogger(WalPositionQuery.class);

  private static final String SYSTEM = "select (pg_catalog.pg_control_system()).system_identifier";

  /** The timeline comes from the WAL file's name: the control file lags after a promotion. */
  private static final String HISTORY =
      """
      select pg_catalog.pg_walfile_name(pg_catalog.pg_current_wal_lsn()),
        pg_catalog.pg_current_wal_flush_lsn() - '0/0',
        coalesce(pg_catalog.pg_last_wal_replay_lsn() - '0/0', 0)
      """;

  /** The SQLSTATEs of a function that is revoked, unsupported or absent. */
  private static final Set<String> WITHHELD = Set.of(PostgresErrors.NO_PRIVILEGE, "0A000", "42883");

  /** Aurora's answer without logical replication, but also any standby's. */
  private static final String WRONG_STATE = "55000";

  private final PostgresSession session;
  private final String database;
  private final String systemId;

  /** Asked only once, since each refusal is an error in the server's log. */
  private final Set<String> refused = new HashSet<>();

  public WalPositionQuery(PostgresSession session) throws SQLException {
    this.session = session;
    database = session.queryOne("select pg_catalog.current_database()", row -> row.getString(1));
    systemId = unlessWithheld(SYSTEM, row -> row.getString(1)).orElse("");
  }

  /** Empty text if it is withheld. Unlike {@link #read}, this works on a standby. */
  public String systemId() {
    return systemId;
  }

  public TargetWalPosition read() throws SQLException {
    return unlessWithheld(
            HISTORY,
            row ->
                new TargetWalPosition(
                    systemId,
                    database,
                    Integer.parseUnsignedInt(row.getString(1).substring(0, 8), 16),
                    row.getLong(2),
                    row.getLong(3)))
        .orElseGet(() -> new TargetWalPosition(systemId, database, 0, 0, 0));
  }

  private <T> Optional<T> unlessWithheld(String sql, PostgresSession.RowReader<T> reader)
      throws SQLException {
    if (refused.contains(sql)) {
      return Optional.empty();
    }
    try {
      return Optional.of(session.queryOne(sql, reader));
    } catch (SQLException e) {
      String state = PostgresErrors.state(e);
      if (!WITHHELD.contains(state) && (!state.equals(WRONG_STATE) || isStandby())) {
        throw e;
      }
      LOG.info(
          "PostgreSQL withholds its {} (SQLSTATE {}).",
          sql.equals(SYSTEM) ? "system identifier" : "WAL position",
          state);
      refused.add(sql);
      return Optional.empty();
    }
  }

  private boolean isStandby() throws SQLException {
    return session.queryOne("select pg_catalog.pg_is_in_recovery()", row -> row.getBoolean(1));
  }
}
