package espelho.connector.postgres.session;

import espelho.model.EspelhoException;
import java.sql.SQLException;

/** Detects a transaction-mode connection pooler, behind which advisory locks do not work. */
final class PoolerProbe {
  private PoolerProbe() {}

  /** Must run before any setting is changed, which a pooler would pass to other clients. */
  static void refuseSharedSessions(
      PostgresSession first, PostgresSession.Work<PostgresSession> another) throws SQLException {
    int own = first.backendPid();
    if (own == first.announcedBackendPid()) {
      return;
    }
    // Only a proxy announces a different process id. One that shares sessions gives both clients
    // the same backend, or moves a client between backends.
    try (PostgresSession second = another.run()) {
      boolean steady = first.backendPid() == own;
      int other = second.backendPid();
      if (!steady || other == own || second.backendPid() != other || first.backendPid() != own) {
        throw refusal();
      }
    }
  }

  private static EspelhoException refusal() {
    return new EspelhoException(
        EspelhoException.Kind.MISCONFIGURED,
        "The target is a connection pooler in transaction mode, where the locks that keep out a"
            + " second copy cannot work. Point target.host and target.port at PostgreSQL itself,"
            + " or at a pool in session mode.");
  }
}
