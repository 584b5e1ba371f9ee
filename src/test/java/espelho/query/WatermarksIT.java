package espelho.query;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.e2e.FinishedCommand;
import org.junit.jupiter.api.Test;

class WatermarksIT extends QueryFixture {

  @Test
  void tiesAreNeverSkippedAndAnOverlapCatchesLateCommits() {
    givenEvents("id int, at timestamptz");
    map("watermark_columns: [at]");
    run().assertDone("No watermark sees deletes");
    expectWatermark("NULL");

    db.execute("insert into src.evt values (2, '2026-01-01 10:01:00.000001Z')");
    run().assertDone();
    expectWatermark("2026-01-01T10:01:00.000001Z");
    db.execute(
        "insert into src.evt select 3, at from src.evt union all values (1, '2026-01-01 10:00Z'::timestamptz), (0, '2026-01-01 09:00Z')");
    run().assertDone("2 read, 1 inserted, 0 updated");
    expectIds(2, 3);

    db.execute("delete from src.evt where id > 1");
    map("watermark_columns: [at], overlap: 5 minutes");
    run().assertDone("highest watermark is below the saved mark");
    expectIds(1, 2, 3);
    expectWatermark("2026-01-01T10:01:00.000001Z");
  }

  @Test
  void aCompositeWatermarkComparesAsATypedTupleAndTheNewestVersionWins() {
    givenEvents("id int, v text, day date, n numeric");
    db.execute(
        "insert into src.evt values (1, 'old', '2026-01-01', 50), (1, 'new', '2026-01-02', 9.5), (1, 'mid', '2026-01-02', 8)");
    map("watermark_columns: [day, n]");
    run().assertDone("2 deduplicated");
    db.execute(
        "insert into src.evt values (2, 'ten', '2026-01-02', 10), (3, 'next', '2026-01-03', 1), (4, 'behind', '2026-01-01', 99)");
    run().assertDone();

    expect("select id, v from evt order by id", "1|new", "2|ten", "3|next");
    expectWatermark("2026-01-03, 1");
  }

  @Test
  void textWatermarksFollowTheSourcesCollation() {
    given(
        "create table src.evt (id int primary key, code text collate \"C\"); create table evt (id int primary key); insert into src.evt values (1, 'Z')");
    map("watermark_columns: [code]");
    run().assertDone();
    db.execute("insert into src.evt values (2, 'a'), (3, 'B')");
    run().assertDone();

    expectIds(1, 2);
    expectWatermark("a");
  }

  @Test
  void rowsWithoutAWatermarkAreLoadedFirstAndReportedLater() {
    givenEvents("id int, at timestamp");
    db.execute("insert into src.evt values (1, null), (2, 'infinity'), (3, '2026-01-01')");
    map("watermark_columns: [at]");
    run().assertDone();
    db.execute("insert into src.evt values (4, null), (5, '2999-01-01')");

    run()
        .assertDone(
            "3 of the source's rows have a NULL or infinite watermark", "lies in the future");
    expectIds(1, 2, 3, 5);
  }

  @Test
  void aFailedRunKeepsItsIntervalAndHoldsUpNoOtherTable() {
    given(
        """
        create table src.evt (id int primary key, v text); create table evt (id int primary key, v varchar(2));
        create table src.other (id int primary key); create table other (id int primary key);
        create table src.third (id int primary key); create table third (id int primary key);
        insert into src.evt values (1, 'ok'), (2, 'secret'); insert into src.other values (1); insert into src.third values (1)
        """);
    map("watermark_columns: [id]");
    map("src.other", "id", "watermark_columns: [id], filter: '1 / (id - 1) > 0'");
    map("src.third", "id", "mode: full_refresh");

    assertThat(
            run()
                .assertFailed(
                    "public.evt, column v",
                    "An increasing id sees no updates",
                    "while reading src.other")
                .output())
        .doesNotContain("secret");
    expectIds();
    expect(
        "select target_table, status from espelho.ctrl_ingestion_runs order by 1",
        "public.evt|failed",
        "public.other|failed",
        "public.third|succeeded");
    expect("select target_table from espelho.ctrl_ingestion_state", "public.third");
    expectNoStaging();

    db.execute("alter table evt alter v type text");
    pipeline.withoutTable("src.other");
    run().assertDone();
    expectIds(1, 2);
  }

  @Test
  void aWatermarkIsDiscardedWithItsFilterItsColumnsOrItsSuffix() {
    given(
        """
        create table src.evt (id int primary key, v int); create table evt (id int primary key);
        insert into src.evt values (1, 1), (2, 2), (3, 3); insert into evt values (9)
        """);
    map("watermark_columns: [id], filter: 'id > 1 -- for now'");
    run().assertDone("are dropped: v");
    expectIds(2, 3, 9);

    map("watermark_columns: [id]");
    run().assertDone("filter has changed");
    expectIds(1, 2, 3, 9);

    db.execute("alter table evt add v int");
    run().assertDone("a new column", "3 updated");

    map("watermark_columns: [id], load_suffix: '2'");
    run().assertDone("1 deleted");
    expectIds(1, 2, 3);
  }

  @Test
  void aLateOlderVersionDoesNotReplaceANewerOne() {
    givenEvents("id int, version int, seq int");
    db.execute("insert into src.evt values (1, 5, 1), (2, 1, 2)");
    map("watermark_columns: [seq], dedup_order_expr: version DESC");
    run().assertDone();
    db.execute("insert into src.evt values (1, 4, 3), (2, 2, 4)");

    run().assertDone();
    expect("select id, version from evt order by id", "1|5", "2|2");
  }

  @Test
  void appendKeepsEachEventOnceAndNeverRewritesIt() {
    givenEvents("id int, v text");
    db.execute("insert into src.evt values (1, 'first')");
    map("mode: append, watermark_columns: [id], overlap: 100");
    run().assertDone();
    db.execute("update src.evt set v = 'changed'; insert into src.evt values (2, 'second')");

    run().assertDone("2 read, 1 inserted");
    expect("select id, v from evt order by id", "1|first", "2|second");
  }

  @Test
  void everyTypeArrivesExactlyAndIsNotRewritten() {
    given(
        """
        create type mood as enum ('ok'); create domain code as varchar(3);
        create table src.evt (id uuid, a bool, b int2, c float4, d float8, e numeric, f numeric(6,2), g char(3), h bytea, i date, j time, k timetz,
          l timestamp, m timestamptz, n interval, o json, p jsonb, q int[], r text[], s inet, t money, u mood, v code, w bit(3), x point, "Odd ""name" text);
        create table evt (like src.evt, primary key (id));
        insert into src.evt values
          (gen_random_uuid(), true, -1, 0.1, 1e-300, 1.2300, 1.5, 'a', '\\x00ff', '0044-03-15 BC', '24:00', '10:00+05:30', '1500-01-01 00:00:00.000001',
           '2026-03-08 02:30-03', '1 mon -2 days 00:00:00.5', '{"b": 1,  "a": 2}', '[1.10]', '{{1,null},{3,4}}', '{"a,b","",null}', '10.0.0.1', -1234.5, 'ok', 'abc', '101', '(1,2)', 'é😀'),
          (gen_random_uuid(), null, null, 'NaN', '-Infinity', 'NaN', null, null, '', 'infinity', null, null, '-infinity', 'infinity', null, 'null', '"s"', '{}', null, null, null, null, null, null, null, '')
        """);
    map("mode: full_refresh");

    run().assertDone("2 inserted");
    assertThat(db.rows("select evt::text from evt order by id"))
        .isEqualTo(db.rows("select evt::text from src.evt order by id"));
    run().assertDone("2 read, 0 inserted, 0 updated");
  }

  @Test
  void anHourThatTheClocksRepeatIsReadWhole() {
    givenEvents("id int, at timestamp");
    pipeline.set("source_time_zone", "America/New_York");
    db.execute("insert into src.evt values (1, '2025-11-02 01:59')");
    map("watermark_columns: [at]");
    run().assertDone();
    db.execute(
        "insert into src.evt values (0, '2025-11-02 00:59'), (2, '2025-11-02 01:00'), (3, '2025-11-02 02:02')");
    run().assertDone();
    expectIds(1, 2, 3);

    db.execute("insert into src.evt values (4, '2025-11-02 01:10')");
    map("watermark_columns: [at], overlap: 5 minutes");
    run().assertDone();
    expectIds(1, 2, 3, 4);
  }

  @Test
  void aTextWatermarkIsWarnedOfAndNeverGoesBack() {
    givenEvents("id int, code text");
    db.execute("insert into src.evt values (1, 'a'), (2, 'm')");
    map("watermark_columns: [code]");
    run().assertDone();
    db.execute("delete from src.evt where id = 2");

    FinishedCommand behind = run();
    expectWatermark("m");
    behind.assertDone("highest watermark is below the saved mark");
    run(QueryPassOptions.Goal.CHECK)
        .assertDone("An increasing id sees no updates", "text or uuid sorts below the mark");
  }

  @Test
  void aQuarantinedRowDoesNotTakeTheTextOfAWatermarkBack() {
    givenEvents("id int, v int, n int, code text");
    db.execute("insert into src.evt values (1, 1, 5, 'a'), (2, 1, 5, 'm')");
    map("watermark_columns: [n, code], overlap: 1, quality: {on_fail: quarantine, not_null: [v]}");
    run().assertDone();
    db.execute("update src.evt set v = null where id = 2");

    run().assertDone("1 quarantined");
    expectWatermark("5, m");
  }
}
