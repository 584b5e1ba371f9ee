package espelho.connector.postgres;

import static espelho.connector.postgres.TestReplica.assertFails;
import static espelho.connector.postgres.TestReplica.source;
import static org.assertj.core.api.Assertions.assertThat;

import espelho.commit.target.BlockedRowWaitPolicy;
import espelho.model.Batch;
import espelho.model.EspelhoException;
import espelho.model.WriteCounts;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Changes that are written while their checkpoint completes, and committed after it. */
class PrewriteIT extends ReplicaFixture {
  private static final String OPEN =
      "select backend_xid from pg_stat_activity where usename = '$ROLE' and backend_xid is not null";

  private PostgresTarget target;

  @BeforeEach
  void connect() {
    given(
        "create table t (id int primary key, v int unique check (v > 0)); insert into t values (1, 1), (2, 2)",
        "t id");
    target = replica.acquire();
  }

  @Test
  void applyingTheSameStepsCommitsTheOpenTransaction() {
    List<List<Batch>> commit = prewrite("{'id':1,'v':5}");
    List<String> open = replica.database.rows(OPEN);
    assertThat(replica.rows("t")).containsExactly("1|1", "2|2");
    target.routeToStaging(Set.of());

    assertThat(PlainTargetWrites.apply(target, commit))
        .isEqualTo(Map.of(source("t"), new WriteCounts(0, 0, 1, 0)));

    assertThat(replica.database.rows("select xmin from t where v = 5")).hasSize(1).isEqualTo(open);
  }

  @Test
  void otherWritesNeverCommitIt() {
    prewrite("{'id':3,'v':3}");
    TestReplica.apply(target, replica.upsert("t", "{'id':4,'v':4}"));
    prewrite("{'id':5,'v':5}");
    PlainTargetWrites.load(target, List.of(replica.load("t", "{'id':6,'v':6}")));
    prewrite("{'id':7,'v':7}");
    target.addMissingColumns(Map.of(source("t"), Set.of()));
    assertThat(replica.database.rows(OPEN)).isEmpty();
    prewrite("{'id':8,'v':8}");
    target.release();

    assertThat(replica.rows("t")).containsExactly("1|1", "2|2", "4|4", "6|6");
  }

  @Test
  void aRejectedRowIsReportedOnlyByApply() {
    List<List<Batch>> commit = prewrite("{'id':3,'v':3}", "{'id':4,'v':-1}");
    assertThat(replica.database.rows(OPEN)).isEmpty();

    assertFails(
        () -> PlainTargetWrites.apply(target, commit),
        EspelhoException.Kind.BAD_RECORD,
        "t_v_check");
    assertThat(replica.rows("t")).hasSize(2);
  }

  @Test
  void rowsThatSwapAUniqueValueAreSortedOutByApply() {
    PlainTargetWrites.apply(target, prewrite("{'id':1,'v':2}", "{'id':2,'v':1}"));

    assertThat(replica.rows("t")).containsExactly("1|2", "2|1");
  }

  @Test
  void itGivesUpWaitingForALockAndApplyWritesLater() throws SQLException {
    List<List<Batch>> commit;
    try (Connection holder = replica.holding("lock table t in share mode")) {
      commit = prewrite("{'id':1,'v':5}");
      holder.rollback();
    }

    PlainTargetWrites.apply(target, commit);
    assertThat(replica.rows("t")).containsExactly("1|5", "2|2");
  }

  @Test
  void aLostConnectionIsReportedAtOnce() {
    replica.database.execute(
        "select pg_terminate_backend(pid, 5000) from pg_stat_activity where usename = '$ROLE'");

    assertFails(() -> prewrite("{'id':1,'v':5}"), EspelhoException.Kind.TRANSIENT);
  }

  private List<List<Batch>> prewrite(String... rows) {
    List<List<Batch>> commit = List.of(List.of(replica.upsert("t", rows)));
    target.prewrite(commit, BlockedRowWaitPolicy.NONE);
    return commit;
  }
}
