package espelho.cluster;

import espelho.lab.postgres.PostgresServer;
import espelho.lab.postgres.TestDatabase;
import java.util.ArrayList;
import java.util.List;

/** Servers made from a primary by {@code pg_basebackup}. */
final class PostgresCopies implements AutoCloseable {
  private final TestDatabase original;
  private final List<PostgresServer> servers = new ArrayList<>();

  PostgresCopies(TestDatabase original) {
    this.original = original;
  }

  /** A backup, restored and started. */
  TestDatabase restored() {
    return keep(original.server().restoredBackup());
  }

  /** A standby that streams from the primary. */
  TestDatabase standby() {
    return keep(original.server().standby());
  }

  @Override
  public void close() {
    servers.forEach(PostgresServer::close);
  }

  private TestDatabase keep(PostgresServer server) {
    servers.add(server);
    return original.on(server);
  }
}
