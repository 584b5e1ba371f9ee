package espelho.connector.postgres;

import static espelho.connector.postgres.TestReplica.apply;
import static espelho.connector.postgres.TestReplica.assertFails;
import static espelho.model.EspelhoException.Kind.TRANSIENT;
import static org.assertj.core.api.Assertions.assertThat;

import espelho.commit.store.TargetWalPosition;
import espelho.connector.postgres.check.PostgresTargetCheck;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SessionFactory;
import espelho.lab.postgres.PostgresServer;
import espelho.model.Batch;
import espelho.model.CheckFindings;
import java.nio.file.Files;
import java.sql.Connection;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class InterruptionsIT extends ReplicaFixture {
  @BeforeEach
  void createTable() {
    given("create table t (id int primary key, v text)", "t id");
  }

  @Test
  void queryTimeoutEndsWritesThatWaitForLocks() throws Exception {
    PostgresTarget target =
        replica.acquire(
            TestSettingsBuilder.settings(
                replica.database, s -> s.queryTimeout = Duration.ofSeconds(1)));

    Connection blocker = replica.holding("lock t");
    assertFails(
        () -> PlainTargetWrites.load(target, List.of(replica.load("t", "{'id':1}"))),
        TRANSIENT,
        "query_timeout_seconds");
    replica.awaitSessions(0, "state <> 'idle'");
    blocker.close();
  }

  @Test
  void abortEndsTheWriteInProgressItsSessionAndEveryLaterCall() throws Exception {
    PostgresTarget target = replica.acquire();
    Batch batch = replica.upsert("t", "{'id':1}");

    Connection blocker = replica.holding("lock t");
    CompletableFuture<?> write =
        CompletableFuture.runAsync(() -> assertFails(() -> apply(target, batch), TRANSIENT));
    replica.awaitSessions(1, "wait_event_type = 'Lock'");
    target.abort();
    write.get();

    replica.awaitSessions(0, "true");
    assertFails(() -> target.acquire("again"), TRANSIENT);
    blocker.close();
  }

  @Test
  void abortEndsConnectingToSilentServers() throws Exception {
    try (FreezableProxy relay = new FreezableProxy(replica.database.port())) {
      relay.freezeAfter(0);
      PostgresTarget target =
          replica.unconnected(
              TestSettingsBuilder.settings(replica.database, s -> s.port = relay.port()));
      CompletableFuture<?> connect =
          CompletableFuture.runAsync(() -> assertFails(() -> target.acquire("a"), TRANSIENT));
      relay.awaitFrozen();

      target.abort();

      assertThat(connect).succeedsWithin(Duration.ofSeconds(8));
    }
  }

  @Test
  void overridesSettingsOfTheRoleThatWouldEndSessionsOrLoseCommits() throws Exception {
    replica.database.execute(
        """
        alter role $ROLE set synchronous_commit = off; alter role $ROLE set statement_timeout = '9s';
        alter role $ROLE set idle_session_timeout = '9s'; alter role $ROLE set intervalstyle = sql_standard;
        """);
    String sql =
        """
        select current_setting(name) from unnest('{synchronous_commit,statement_timeout,
          idle_session_timeout,intervalstyle,tcp_keepalives_idle,application_name}'::text[]) name""";
    SessionFactory sessions = new SessionFactory(replica.database.settings());

    try (PostgresSession session = sessions.open("test")) {
      assertThat(session.query(sql, row -> row.getString(1)))
          .containsExactly("on", "5min", "0", "postgres", "30", "test");
    }
    replica.database.execute("alter role $ROLE set synchronous_commit = remote_apply");
    try (PostgresSession session = sessions.open("test")) {
      assertThat(session.query(sql, row -> row.getString(1))).startsWith("remote_apply");
    }
  }

  @Test
  void outlastsCrashAndFailoverAndReportsTheNewTimeline() throws Exception {
    try (PostgresServer server = PostgresServer.start();
        TestReplica own =
            new TestReplica(server.createDatabase("create table t (id int primary key)"), "t id")) {
      PostgresTarget target = own.acquire();
      apply(target, own.upsert("t", "{'id':1}"));
      TargetWalPosition before = target.position();

      server.crash();
      assertFails(() -> apply(target, own.upsert("t", "{'id':2}")), TRANSIENT);
      assertFails(() -> target.acquire("a"), TRANSIENT, "cannot be reached");

      Files.createFile(server.dataDirectory().resolve("standby.signal"))
          .toFile()
          .setWritable(true, false);
      server.restart();
      CheckFindings findings = new CheckFindings();
      assertThat(
              PostgresTargetCheck.run(
                      own.database.settings(), TestReplica.mappings("t id"), findings)
                  .server())
          .isNull();
      assertThat(findings.problems()).singleElement().asString().contains("standby");
      assertFails(() -> target.acquire("a"), TRANSIENT, "read-only");

      own.database.execute("select pg_promote()");
      target.acquire("a");
      TargetWalPosition after = target.position();
      assertThat(after.systemId()).isEqualTo(before.systemId());
      assertThat(after.timeline()).isEqualTo(before.timeline() + 1);
      assertThat(after.replayedTo()).isBetween(before.walPosition(), after.walPosition());
      assertThat(own.rows("t")).containsExactly("1");
    }
  }
}
