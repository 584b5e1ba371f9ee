package espelho.connector.postgres.check;

import espelho.commit.store.TargetWalPosition;
import espelho.connector.postgres.session.PostgresSession;
import java.sql.SQLException;

/** Reads a server's identity and WAL position, which later reveal a restore or a failover. */
public final class WalPositionQuery {
  /** The timeline comes from the WAL file's name: the control file lags after a promotion. */
  private static final String POSITION =
      """
      select (pg_catalog.pg_control_system()).system_identifier, pg_catalog.current_database(),
        pg_catalog.pg_walfile_name(pg_catalog.pg_current_wal_lsn()),
        pg_catalog.pg_current_wal_flush_lsn() - '0/0',
        coalesce(pg_catalog.pg_last_wal_replay_lsn() - '0/0', 0)
      """;

  private WalPositionQuery() {}

  public static TargetWalPosition read(PostgresSession session) throws SQLException {
    return session.queryOne(
        POSITION,
        row ->
            new TargetWalPosition(
                row.getString(1),
                row.getString(2),
                Integer.parseUnsignedInt(row.getString(3).substring(0, 8), 16),
                row.getLong(4),
                row.getLong(5)));
  }
}
