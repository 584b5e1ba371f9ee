package espelho.connector.postgres;

import espelho.lab.postgres.PostgresServer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Timeout;

/** Gives each test a database of its own on the shared server, and releases its targets. */
@Timeout(value = 30, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
public abstract class ReplicaFixture {
  public TestReplica replica;

  public void given(String ddl, String... tables) {
    replica = new TestReplica(PostgresServer.shared().createDatabase(ddl), tables);
  }

  @AfterEach
  void release() {
    if (replica != null) {
      replica.close();
    }
  }
}
