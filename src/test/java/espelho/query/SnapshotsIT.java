package espelho.query;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.Statement;
import java.time.Instant;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class SnapshotsIT extends QueryFixture {

  @Test
  void aFullRefreshPublishesOnlyWhatIsValidAndRewritesNothingElse() {
    givenEvents("id int, v int");
    db.execute(
        "create view seen as select * from evt; insert into evt values (1, 1), (2, 0), (9, 9); insert into src.evt values (1, 1), (2, 2), (3, 3)");
    List<String> unchanged = db.rows("select xmin from evt where id = 1");
    map("mode: full_refresh");
    run().assertDone("3 read, 1 inserted, 1 updated, 1 deleted");
    assertThat(db.rows("select xmin from evt where id = 1")).isEqualTo(unchanged);

    db.execute("update src.evt set v = 5; insert into src.evt values (2, 6)");
    run().assertFailed("duplicate keys");
    db.execute("truncate src.evt");
    run().assertFailed("allow_empty");
    expect("select * from seen order by id", "1|1", "2|2", "3|3");

    map("mode: full_refresh, allow_empty: true");
    run().assertDone("3 deleted");
  }

  @Test
  void aReaderIsNeverBlockedAndSeesOnlyTheOldRowsOrTheNew() throws Exception {
    given(
        """
        create table src.evt (id int primary key, v int); create table evt (like src.evt including all);
        insert into evt select n, 1 from generate_series(1, 20000) n; insert into src.evt select n, 2 from generate_series(10001, 40000) n; analyze
        """);
    pipeline.source("chunk_rows", 5000);
    map("mode: full_refresh");
    Set<String> seen = new LinkedHashSet<>();
    try (Connection reader = db.connect();
        Statement statement = reader.createStatement()) {
      statement.execute("set lock_timeout = 1");
      CompletableFuture<?> refresh = CompletableFuture.runAsync(() -> run().assertDone());
      for (boolean last = false; !last; ) {
        last = refresh.isDone();
        try (ResultSet totals =
            statement.executeQuery("select count(*) || ' rows, sum ' || sum(v) from evt")) {
          totals.next();
          seen.add(totals.getString(1));
        }
      }
      refresh.get();
    }
    assertThat(seen).containsExactly("20000 rows, sum 20000", "30000 rows, sum 60000");
  }

  @Test
  void allKeyRangesAreReadAtOneMoment() throws Exception {
    given(
        """
        create table src.evt (id text primary key); create table evt (like src.evt including all);
        insert into src.evt select 'k' || n from generate_series(1000, 4999) n; analyze;
        create function gate(id text) returns boolean language sql
          as $$ select current_query() !~ '^SELECT "id"' or pg_advisory_xact_lock_shared(1) is not null $$
        """);
    pipeline.source("chunk_rows", 250);
    map("mode: full_refresh, filter: gate(id)");
    try (Connection gate = db.connect();
        Statement statement = gate.createStatement()) {
      statement.execute("select pg_advisory_lock(1)");
      CompletableFuture<?> refresh = CompletableFuture.runAsync(() -> run().assertDone());
      await()
          .untilAsserted(
              () ->
                  expect(
                      "select count(*) from pg_stat_activity where datname = '$ROLE' and wait_event = 'advisory'",
                      "2"));
      // One row moves from the last range, which no reader has begun, to the first; another the
      // other way.
      statement.execute(
          "update src.evt set id = case id when 'k4999' then 'a' else 'z' end where id in ('k1000', 'k4999')");
      statement.execute("select pg_advisory_unlock(1)");
      refresh.get();
    }
    expect("select count(*), min(id), max(id) from evt", "4000|k1000|k4999");
  }

  @Test
  void rowsMaySwapAUniqueValueAndKeepTheTargetsOwnColumns() {
    given(
        """
        create table src.evt (id int primary key, code text, n int);
        create table evt (id int generated always as identity primary key, code text unique, n int, note text default 'new', twice int generated always as (n * 2) stored);
        insert into evt (code, n, note) values ('a', 1, 'mine'), ('b', 2, 'mine'); insert into src.evt values (1, 'b', 1), (2, 'a', 2), (7, 'c', 3)
        """);
    map("mode: full_refresh");

    run().assertDone("1 inserted, 2 updated");
    expect("select * from evt order by id", "1|b|1|mine|2", "2|a|2|mine|4", "7|c|3|new|6");
  }

  @Test
  void aTriggerThatSkipsAWriteFailsTheRun() {
    givenEvents("id int");
    db.execute(
        """
        create function skip() returns trigger language plpgsql as 'begin return null; end';
        create trigger skip before insert on evt for each row when (new.id = 2) execute function skip(); insert into src.evt values (1), (2)
        """);
    map("mode: full_refresh");

    run().assertFailed("silently skipped");
    expectIds();
  }

  @Test
  void aMissingKeyIsMarkedOnceAndRevivedWhenItReturns() {
    given(
        """
        create table src.evt (id int primary key, v int); create table evt (id int primary key, v int, is_active boolean not null, deleted_at timestamptz);
        insert into src.evt values (1, 1); insert into evt values (2, 2, true, null), (3, 3, false, '2020-01-01Z')
        """);
    map("mode: snapshot_reconcile_soft_delete");
    run().assertDone("1 deleted");
    expect(
        "select id, is_active, deleted_at > '2021-01-01Z' from evt order by id",
        "1|t|NULL",
        "2|f|t",
        "3|f|f");

    db.execute("insert into src.evt values (2, 2)");
    run().assertDone("1 updated");
    expect(
        "select id, is_active, deleted_at is null from evt order by id", "1|t|t", "2|t|t", "3|f|f");
  }

  @Test
  void repeatingAPeriodReplacesOnlyThatOne() {
    given(
        "create table src.evt (id int primary key); create table evt (month date, id int, primary key (month, id)); insert into src.evt values (1), (2)");
    map("mode: period_snapshot, period_column: month, period: 1 month");
    run(new QueryPassOptions(QueryPassOptions.Goal.RUN, false, "2026-01-15")).assertDone();
    now = Instant.parse("2026-02-28T23:00:00Z");
    run().assertDone("period 2026-02-01");
    db.execute("update src.evt set id = 3 where id = 2");

    run().assertDone();
    expect(
        "select * from evt order by 1, 2",
        "2026-01-01|1",
        "2026-01-01|2",
        "2026-02-01|1",
        "2026-02-01|3");
  }

  @Test
  void eachWindowOfAPeriodSnapshotIsAPeriod() {
    given(
        """
        create table src.evt (id int, day date); create table evt (week text, id int, primary key (week, id));
        insert into src.evt values (1, '2026-01-05'), (1, '2026-01-12'); insert into evt values ('2026-W02', 7), ('2026-W09', 7)
        """);
    map(
        "mode: period_snapshot, period_column: week, execution: {window: {column: day, start: '2026-01-05', end: '2026-01-19', interval: 1 week, label_format: '%G-W%V'}}");

    run().assertDone();
    expect("select * from evt order by 1", "2026-W02|1", "2026-W03|1", "2026-W09|7");
  }
}
