package espelho.connector.postgres.session;

import espelho.model.EspelhoException;
import java.sql.SQLException;

/** Finds out whether a connection keeps one server session, as advisory locks need it to. */
final class PoolerProbe {
  private PoolerProbe() {}

  /** Runs before any setting is changed, which behind a pooler would reach other clients. */
  static void refuseSharedSessions(
      PostgresSession first, PostgresSession.Work<PostgresSession> another) throws SQLException {
    int own = first.backend();
    if (own == first.announcedBackend()) {
      return;
    }
    // Only a proxy announces another process id. One that shares sessions hands both clients the
    // same one, or moves a client between several.
    try (PostgresSession second = another.run()) {
      boolean steady = first.backend() == own;
      int other = second.backend();
      if (!steady || other == own || second.backend() != other || first.backend() != own) {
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
