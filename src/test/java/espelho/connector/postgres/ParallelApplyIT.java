package espelho.connector.postgres;

import static espelho.connector.postgres.TestReplica.assertFails;
import static espelho.connector.postgres.TestReplica.source;
import static org.assertj.core.api.Assertions.assertThat;

import espelho.commit.target.BlockedRowWaitPolicy;
import espelho.config.PostgresSettings.ApplyMode;
import espelho.model.Batch;
import espelho.model.EspelhoException;
import espelho.model.WriteCounts;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code apply: parallel}. A row's {@code xmin} shows which transaction wrote it. */
class ParallelApplyIT extends ReplicaFixture {
  private static final String TABLE = "create table t (id int primary key, v int)";
  private static final int ROWS = 12_000;

  @ParameterizedTest(name = "{0} rows, {1}, {2} connections: {3} transactions")
  @CsvSource({
    "12000, PARALLEL, 4, 4",
    "12000, PARALLEL, 2, 2",
    "12000, PARALLEL, 1, 1",
    "6000, PARALLEL, 4, 2",
    "4000, PARALLEL, 4, 1",
    "12000, ATOMIC, 4, 1"
  })
  void onlyALargeCommitIsSplitAndByKeyRange(int rows, ApplyMode mode, int connections, int parts) {
    given(TABLE, "t id");
    PostgresTarget target = acquire(mode, connections);

    assertThat(TestReplica.apply(target, upserts("t", 0, rows, id -> "" + id)))
        .isEqualTo(Map.of(source("t"), new WriteCounts(0, 0, rows, 0)));

    assertThat(
            replica.database.rows(
                "select max(id) - min(id) + 1 = count(*) and count(*) > %d from t group by xmin::text"
                    .formatted(rows / parts * 9 / 10)))
        .hasSize(parts)
        .containsOnly("t");
  }

  @Test
  void aKeysDeleteAndUpsertStayTogetherAndInOrder() {
    given(
        "create table t (v int, name text, n int, own text, primary key (name, n)); insert into t select 0, 'k' || i % 7, i, 'old' from generate_series(0, 11999) i",
        "t name,n");
    IntFunction<String> key = n -> "'name':'k%d','n':%d".formatted(n % 7, n);
    Batch deletes = batch(Batch.Kind.DELETE, "t", 0, ROWS, n -> "{" + key.apply(n) + "}");
    Batch upserts = batch(Batch.Kind.UPSERT, "t", 2_000, ROWS, n -> "{'v':1," + key.apply(n) + "}");

    TestReplica.apply(parallel(), upserts, deletes);

    assertThat(replica.database.rows("select count(*), min(n), min(v), count(own) from t"))
        .containsExactly("10000|2000|1|0");
    assertThat(transactionsIn("t")).isEqualTo(4);
  }

  @Test
  void largeValuesAreSplitByTheirSize() {
    given("create table t (id int primary key, v text)", "t id");

    TestReplica.apply(parallel(), upserts("t", 0, 9, id -> "'" + "x".repeat(1_000_000) + "'"));

    assertThat(transactionsIn("t")).isEqualTo(4);
  }

  @Test
  void aTableWithATriggerIsWrittenOnceWithTheRecordThoughAnotherPartIsLost() {
    given(
        TABLE
            + """
        ; create table audited (id int primary key, v int); create table audit (id int);
        create function note() returns trigger language plpgsql as 'begin insert into audit values (new.id); return null; end';
        create trigger note after insert or update on audited for each row execute function note()""",
        "t id",
        "audited id");
    List<List<Batch>> commit =
        List.of(List.of(upserts("audited", 0, 6_000, id -> "1"), upserts("t", 0, ROWS, id -> "1")));
    PostgresTarget target = parallel();

    // The newest session has the last of the other parts, so the ones before it do commit.
    assertFails(
        () ->
            target.apply(
                commit,
                BlockedRowWaitPolicy.NONE,
                outcome -> {
                  replica.database.execute(
                      "select pg_terminate_backend(pid, 5000) from (select pid from pg_stat_activity where usename = '$ROLE' order by backend_start desc limit 1) newest");
                  return Optional.empty();
                }),
        EspelhoException.Kind.TRANSIENT);

    assertThat(count("t")).isBetween(1, ROWS - 1);
    assertThat(count("audit")).isZero();
    target.acquire("again");
    PlainTargetWrites.apply(target, commit);
    assertThat(List.of(count("t"), count("audited"), count("audit")))
        .containsExactly(ROWS, 6_000, 6_000);
    assertThat(transactionsIn("audited")).isOne();
  }

  @Test
  void aWriterThatCannotStoreItsRecordCommitsNoPart() {
    given(TABLE, "t id");
    PostgresTarget target = parallel();

    assertFails(
        () ->
            target.apply(
                List.of(List.of(upserts("t", 0, ROWS, id -> "1"))),
                BlockedRowWaitPolicy.NONE,
                outcome -> {
                  throw new EspelhoException(EspelhoException.Kind.TRANSIENT, "Fenced.");
                }),
        EspelhoException.Kind.TRANSIENT,
        "Fenced");

    assertThat(count("t")).isZero();
    replica.awaitSessions(0, "state <> 'idle'");
  }

  @ParameterizedTest
  @ValueSource(strings = {"check (v <> 11000)", "unique deferrable initially deferred"})
  void aRejectedRowLeavesNoPartBehind(String constraint) {
    given("create table t (id int primary key, v int %s)".formatted(constraint), "t id");
    PostgresTarget target = parallel();

    assertFails(
        () ->
            TestReplica.apply(target, upserts("t", 0, ROWS, id -> id == 4_000 ? "11000" : "" + id)),
        EspelhoException.Kind.BAD_RECORD);

    assertThat(count("t")).isZero();
  }

  @ParameterizedTest
  @ValueSource(strings = {"unique", "unique deferrable initially deferred"})
  void uniqueValuesThatMoveBetweenPartsAreWrittenInOneTransactionWithoutADeadlock(
      String constraint) {
    given(
        "create table t (id int primary key, v int %s); insert into t select i, i from generate_series(0, 11999) i"
            .formatted(constraint),
        "t id");
    PostgresTarget target = parallel();

    TestReplica.apply(
        target, upserts("t", 0, ROWS, id -> "" + (id == 100 ? 11_000 : id == 11_000 ? 100 : id)));

    assertThat(replica.database.rows("select * from t where id <> v order by 1"))
        .containsExactly("100|11000", "11000|100");
    TestReplica.apply(target, upserts("t", 0, ROWS, id -> "" + (ROWS + id)));
    assertThat(transactionsIn("t")).as("kept whole after the conflict").isOne();
    for (int commit = 0; commit < 20; commit++) {
      TestReplica.apply(target, replica.delete("t", "{'id':-1}"));
    }
    TestReplica.apply(target, upserts("t", 0, ROWS, id -> "" + id));
    assertThat(transactionsIn("t")).as("split again later").isEqualTo(4);
  }

  @Test
  void equalKeysThatLandInTwoPartsKeepTheirOrder() {
    given(
        "create extension citext; create table t (id citext primary key, v int, own text); insert into t select 'k' || i, 0, 'old' from generate_series(0, 5999) i",
        "t id");

    TestReplica.apply(
        parallel(),
        batch(Batch.Kind.DELETE, "t", 0, 6_000, n -> "{'id':'k%d'}".formatted(n)),
        batch(Batch.Kind.UPSERT, "t", 0, 6_000, n -> "{'id':'K%d','v':1}".formatted(n)));

    assertThat(replica.database.rows("select count(*), min(v), count(own) from t"))
        .containsExactly("6000|1|0");
  }

  @Test
  void aServerThatAllowsFewerSessionsGetsFewerParts() {
    given(TABLE + "; alter role $ROLE connection limit 2", "t id");

    TestReplica.apply(parallel(), upserts("t", 0, ROWS, id -> "1"));

    assertThat(List.of(count("t"), transactionsIn("t"))).containsExactly(ROWS, 2);
  }

  @Test
  void prewrittenPartsStayUnseenAndAreAllUndoneByAnotherCall() {
    given(TABLE, "t id");
    PostgresTarget target = parallel();
    List<List<Batch>> commit = List.of(List.of(upserts("t", 0, ROWS, id -> "1")));

    target.prewrite(commit, BlockedRowWaitPolicy.NONE);
    replica.awaitSessions(4, "state = 'idle in transaction'");
    target.position();
    replica.awaitSessions(0, "state <> 'idle'");
    assertThat(count("t")).isZero();

    target.prewrite(commit, BlockedRowWaitPolicy.NONE);
    List<String> open =
        replica.database.rows(
            "select backend_xid from pg_stat_activity where usename = '$ROLE' and backend_xid is not null");
    PlainTargetWrites.apply(target, commit);
    assertThat(replica.database.rows("select distinct xmin::text from t"))
        .hasSize(4)
        .hasSameElementsAs(open);
  }

  private PostgresTarget parallel() {
    return acquire(ApplyMode.PARALLEL, 4);
  }

  private PostgresTarget acquire(ApplyMode mode, int connections) {
    return replica.acquire(
        TestSettingsBuilder.settings(
            replica.database,
            tuned -> {
              tuned.apply = mode;
              tuned.maxConnections = connections;
              tuned.batchRows = ROWS;
            }));
  }

  private Batch upserts(String table, int from, int to, IntFunction<String> value) {
    return batch(
        Batch.Kind.UPSERT,
        table,
        from,
        to,
        id -> "{'id':%d,'v':%s}".formatted(id, value.apply(id)));
  }

  private Batch batch(Batch.Kind kind, String table, int from, int to, IntFunction<String> row) {
    return replica.batch(kind, table, IntStream.range(from, to).mapToObj(row).toList());
  }

  private int count(String table) {
    return Integer.parseInt(replica.database.rows("select count(*) from " + table).get(0));
  }

  private int transactionsIn(String table) {
    return replica.database.rows("select distinct xmin::text from " + table).size();
  }
}
