package espelho.connector.postgres;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import espelho.config.PostgresSettings;
import espelho.connector.postgres.check.PostgresTargetCheck;
import espelho.lab.CommandResult;
import espelho.lab.ExternalPrograms;
import espelho.lab.PortAllocator;
import espelho.lab.postgres.PostgresServer;
import espelho.lab.postgres.TestDatabase;
import espelho.model.Batch;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PoolerIT extends ReplicaFixture {

  @TempDir Path folder;
  private Process pooler;

  @BeforeEach
  void createTable() {
    CommandResult.of(ExternalPrograms.pgbouncer("--version")).orThrow();
    given("create table t (id int primary key)", "t id");
  }

  @AfterEach
  void stopPooler() {
    if (pooler != null) {
      pooler.destroyForcibly().onExit().join();
    }
  }

  @Test
  void refusesTransactionMode() throws IOException {
    PostgresSettings pooled = through("transaction");
    CheckFindings findings = new CheckFindings();

    PostgresTargetCheck.run(pooled, TestReplica.mappings("t id"), findings);

    assertThat(findings.problems())
        .singleElement()
        .asString()
        .contains("pooler in transaction mode");
    TestReplica.assertFails(
        () -> replica.acquire(pooled), EspelhoException.Kind.MISCONFIGURED, "pooler");
  }

  @Test
  void worksInSessionMode() throws IOException {
    PostgresTarget target = replica.acquire(through("session"));

    PlainTargetWrites.load(
        target, List.of(replica.load("t", "{'id':1}"), replica.load("t", "{'id':2}")));
    TestReplica.apply(target, replica.delete("t", "{'id':1}"));

    assertThat(target.position().database()).isEqualTo(replica.database.name());
    assertThat(replica.rows("t")).containsExactly("2");
  }

  /** A full pool does not refuse a client, but queues it for two minutes. */
  @Test
  void aSplitCommitGoesOnWithTheSessionsThatThePoolHas() throws IOException {
    int port = through("session", "default_pool_size = 2").port();
    PostgresTarget target =
        replica.acquire(
            TestSettingsBuilder.settings(
                replica.database,
                tuned -> {
                  tuned.port = port;
                  tuned.apply = PostgresSettings.ApplyMode.PARALLEL;
                  tuned.queryTimeout = Duration.ofMinutes(5);
                }));
    List<String> rows = IntStream.range(0, 10_000).mapToObj("{'id':%d}"::formatted).toList();

    TestReplica.apply(target, replica.batch(Batch.Kind.UPSERT, "t", rows));

    assertThat(replica.database.rows("select count(*), count(distinct xmin::text) from t"))
        .containsExactly("10000|2");
  }

  private PostgresSettings through(String mode, String... settings) throws IOException {
    TestDatabase database = replica.database;
    InetAddress loopback = InetAddress.getByName(PostgresServer.HOST);
    int port = PortAllocator.free();
    String config =
        """
        [databases]
        * = host=127.0.0.1 port=%s user=%s password=%s
        [pgbouncer]
        listen_addr = 127.0.0.1
        listen_port = %s
        unix_socket_dir =
        auth_type = any
        pool_mode = %s
        %s
        %s
        """
            .formatted(
                database.port(),
                database.user(),
                database.password(),
                port,
                mode,
                String.join("\n", settings),
                System.getProperty("user.name").equals("root") ? "user = nobody" : "");
    Path file = Files.writeString(folder.resolve("pgbouncer.ini"), config);
    pooler = ExternalPrograms.pgbouncer("-q", file.toString()).start();
    await().ignoreExceptions().untilAsserted(() -> new Socket(loopback, port).close());
    return TestSettingsBuilder.settings(database, s -> s.port = port);
  }
}
