package espelho.connector.postgres.session;

import espelho.config.ServerAddress;
import java.sql.SQLException;
import java.util.Map;

/** None of several hosts gave a session that can write. */
final class NoPrimaryException extends SQLException {
  private static final long serialVersionUID = 1L;

  private final transient Map<ServerAddress, SQLException> failures;

  /** A host without a failure answered, and is read-only. */
  NoPrimaryException(Map<ServerAddress, SQLException> failures) {
    super("No primary", PostgresErrors.CONNECTION_LOST);
    this.failures = failures;
  }

  Map<ServerAddress, SQLException> failures() {
    return failures;
  }
}
