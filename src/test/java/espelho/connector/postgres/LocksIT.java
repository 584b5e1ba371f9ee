package espelho.connector.postgres;

import static espelho.connector.postgres.TestReplica.assertFails;
import static espelho.model.EspelhoException.Kind.SUPERSEDED;
import static espelho.model.EspelhoException.Kind.TRANSIENT;
import static org.assertj.core.api.Assertions.assertThat;

import espelho.connector.postgres.check.PostgresTargetCheck;
import espelho.connector.postgres.session.AdvisoryLocks;
import espelho.model.Batch;
import espelho.model.CheckFindings;
import espelho.model.TableName;
import java.sql.Connection;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LocksIT extends ReplicaFixture {
  private static final String END_OLDEST_SESSION =
      """
      select pg_terminate_backend(pid, 5000) from
        (select pid from pg_stat_activity where usename = '$ROLE' order by backend_start limit 1) s
      """;

  @BeforeEach
  void createTable() {
    given("create table t (id int primary key)", "t id");
    replica.awaitSessions(0, "true");
  }

  @Test
  void turnsAnotherCopyAwayWhileAnyOfTheFirstsSessionsLives() {
    String owner = UUID.randomUUID().toString();
    PostgresTarget first = replica.unconnected(replica.database.settings());
    first.acquire(owner);
    PlainTargetWrites.load(first, batches(2));
    replica.database.execute(END_OLDEST_SESSION);

    assertThat(lockHolder()).hasValue("espelho a-pipeline-with-a- " + owner);
    assertFails(replica::acquire, SUPERSEDED, owner);
    assertFails(first::position, TRANSIENT);

    first.release();
    replica.awaitSessions(0, "true");
    assertThat(lockHolder()).isEmpty();
    assertThat(replica.acquire().position().database()).isEqualTo(replica.database.name());
  }

  @Test
  void opensNoLoadConnectionOnceTheFirstSessionHasEnded() {
    PostgresTarget target = replica.acquire();
    replica.database.execute(END_OLDEST_SESSION);

    assertFails(() -> PlainTargetWrites.load(target, batches(8)), TRANSIENT);

    assertThat(replica.rows("t")).isEmpty();
    replica.awaitSessions(0, "true");
  }

  @Test
  void endsSessionsThatTheSameOwnerLeftBehind() {
    String owner = UUID.randomUUID().toString();
    PostgresTarget left = replica.unconnected(replica.database.settings());
    left.acquire(owner);
    PlainTargetWrites.load(left, batches(3));

    replica.unconnected(replica.database.settings()).acquire(owner);

    replica.awaitSessions(1, "true");
    assertFails(() -> TestReplica.apply(left, replica.delete("t", "{'id':1}")), TRANSIENT);
  }

  @ParameterizedTest
  @CsvSource({"1, -1, 1", "3, -1, 3", "4, 1, 1"})
  void loadsOverAsManyConnectionsAsAreAllowed(int wanted, int limit, int used) throws Exception {
    replica.database.execute("alter role $ROLE connection limit " + limit);
    PostgresTarget target =
        replica.acquire(
            TestSettingsBuilder.settings(replica.database, s -> s.maxConnections = wanted));
    List<Batch> batches = batches(6);

    Connection blocker = replica.holding("lock t");
    CompletableFuture<?> load =
        CompletableFuture.supplyAsync(() -> PlainTargetWrites.load(target, batches));
    replica.awaitSessions(used, "wait_event_type = 'Lock'");
    blocker.close();
    load.get();

    assertThat(replica.rows("t")).hasSize(6);
    replica.awaitSessions(used, "true");
  }

  @Test
  void lockKeysStayTheSameFromReleaseToRelease() {
    assertThat(AdvisoryLocks.key(new TableName("public", "orders")))
        .isEqualTo(-5076802458498951214L);
  }

  private List<Batch> batches(int count) {
    return IntStream.range(0, count).mapToObj(n -> replica.load("t", "{'id':" + n + "}")).toList();
  }

  private Optional<String> lockHolder() {
    return PostgresTargetCheck.run(
            replica.database.settings(), TestReplica.mappings("t id"), new CheckFindings())
        .lockHolder();
  }
}
