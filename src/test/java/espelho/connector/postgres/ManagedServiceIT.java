package espelho.connector.postgres;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.commit.store.TargetWalPosition;
import espelho.lab.postgres.ManagedServiceStandIn;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The connector on a {@link ManagedServiceStandIn}. */
class ManagedServiceIT extends ReplicaFixture {
  private static final String TABLE = "create table t (id int primary key);";

  static List<String> withheldWal() {
    return List.of(
        ManagedServiceStandIn.AURORA,
        ManagedServiceStandIn.AURORA_WITH_LOGICAL_WAL,
        "revoke execute on function pg_current_wal_flush_lsn() from public",
        "alter function pg_walfile_name(pg_lsn) rename to absent");
  }

  @ParameterizedTest(name = "{index}")
  @MethodSource("withheldWal")
  void aWithheldWalFunctionLeavesTheSystemIdentifier(String restriction) {
    given(TABLE + restriction, "t id");

    TargetWalPosition position = replica.acquire().position();

    assertThat(position.timeline()).isZero();
    assertThat(List.of(position.systemId()))
        .isEqualTo(replica.database.rows("select system_identifier from pg_control_system()"));
  }

  @Test
  void aWithheldFunctionIsNotCalledAgainAtEachCommit() throws IOException {
    given(TABLE + ManagedServiceStandIn.NO_SYSTEM_IDENTIFIER, "t id");
    PostgresTarget target = replica.acquire();
    assertThat(target.position().timeline()).isPositive();
    long before = refusalsInServerLog();

    assertThat(target.position().systemId()).isEmpty();

    assertThat(refusalsInServerLog()).isPositive().isEqualTo(before);
  }

  @Test
  void everySessionTakesTheReplicaRoleWhereOnlySetMayChangeIt() {
    given(
        "create table t (id int primary key, up int references t);"
            + ManagedServiceStandIn.REPLICA_ROLE_BY_SET_ONLY,
        "t id");

    PlainTargetWrites.load(
        replica.acquire(),
        IntStream.range(0, 40)
            .mapToObj(id -> replica.load("t", "{'id':" + id + ",'up':99}"))
            .toList());

    assertThat(replica.rows("t")).hasSize(40);
  }

  private long refusalsInServerLog() throws IOException {
    return Files.readString(replica.database.server().logFile(), StandardCharsets.ISO_8859_1)
        .lines()
        .filter(line -> line.contains("denied for function pg_control_system"))
        .count();
  }
}
