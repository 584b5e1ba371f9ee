package espelho.query;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.time.Instant;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** Mode {@code append} without a key, or without a unique index on it. */
class KeylessAppendIT extends QueryFixture {
  private static final String BY_AT = "mode: append, watermark_columns: [at]";
  private static final String WINDOW =
      "{column: at, start: '2026-01-01T00:00:00Z', end: '2026-01-09T00:00:00Z', interval: 4 days}";
  private static final QueryPassOptions.Goal REPLAY = QueryPassOptions.Goal.REPLAY_QUARANTINE;

  private void expectSameRows() {
    String rows = "select e::text from %s e order by 1";
    assertThat(db.rows(rows.formatted("evt"))).isEqualTo(db.rows(rows.formatted("src.evt")));
  }

  @Test
  void everyWayOfReadingRowsAgainAppendsOnlyTheNewCopies() {
    givenKeyless("at timestamptz, v int, doc json", "(null, 1, '{}'), (null, 1, '{}')");
    now = Instant.parse("2026-01-09T00:00:00Z");
    String[] reads = {
      BY_AT,
      BY_AT,
      BY_AT + ", overlap: 2 days",
      BY_AT + ", filter: 'true'",
      BY_AT + ", load_suffix: b",
      BY_AT + ", load_suffix: b, overlap: 1 day, execution: {catchup: {interval: 4 days}}",
      "mode: append, load_suffix: b, execution: {window: " + WINDOW + "}",
      "mode: append, load_suffix: b, execution: {window: " + WINDOW + "}"
    };
    Random random = new Random(17);
    for (int round = 0; round < reads.length; round++) {
      // Each round adds to the day of the mark, and to the next.
      db.execute(
          """
          select setseed(%s);
          insert into src.evt select '2026-01-01Z'::timestamptz + least(7, %s + floor(random() * 2)) * interval '24 hours',
            nullif(floor(random() * 2), 0), '{}' from generate_series(1, 20)"""
              .formatted(random.nextDouble(), round));
      mapKeyless(reads[round]);
      run(new QueryPassOptions(QueryPassOptions.Goal.RUN, true, null))
          .assertDone((round == 0 ? 22 : 20) + " inserted");
      expectSameRows();
    }

    db.execute(
        "alter table evt rename to old; create table evt as table old; grant all on evt to public");
    mapKeyless(BY_AT + ", load_suffix: b");
    run().assertDone("is not the table that was loaded", "162 read, 0 inserted");
    db.execute("delete from src.evt where v = 1");
    run().assertDone("0 inserted, 0 updated.");
  }

  @Test
  void readsOnlyThePartOfTheTargetThatTheWatermarkSpans() {
    givenKeyless("at int", "(0)");
    db.execute(
        "insert into src.evt select generate_series(1, 20000); create index on evt (at); create index on src.evt (at)");
    mapKeyless(BY_AT);
    run().assertDone();
    db.execute("analyze evt; insert into src.evt values (20000)");
    run().assertDone("2 read, 1 inserted");

    // A session reports its reads together with its inserts.
    String statistics =
        "select seq_tup_read + idx_tup_fetch < 100 from pg_stat_user_tables where relid = 'evt'::regclass and n_tup_ins = 20002";
    await().untilAsserted(() -> expect(statistics, "t"));
  }

  @Test
  void aTextWatermarkMaySortOtherwiseInTheTarget() {
    given(
        """
        create table src.evt (at text collate "C"); create table evt (at text collate "und-x-icu");
        insert into src.evt values ('B'), ('a'), ('a'), ('c'), ('Z'), (null)""");
    mapKeyless(BY_AT);
    run().assertDone();
    mapKeyless(BY_AT + ", load_suffix: b");
    run().assertDone("6 read, 0 inserted");
  }

  @Test
  void oldRowsAreRecognizedWithoutANewlyWrittenColumn() {
    givenKeyless("at int, v text", "(1, 'a'), (2, 'a')");
    mapKeyless(BY_AT);
    run().assertDone();
    db.execute(
        """
        alter table src.evt add w int default 7; alter table evt add w int;
        insert into src.evt values (3, 'a', 9), (3, 'a', 1)""");
    run().assertDone("lack the values of w", "3 read, 2 inserted");
    assertThat(run().assertDone("0 inserted").output()).doesNotContain("lack the values");

    db.execute("insert into src.evt values (3, 'a', 5)");
    mapKeyless(BY_AT + ", load_suffix: b");
    run().assertDone("5 read, 1 inserted");
    mapKeyless(BY_AT + ", load_suffix: c");
    run().assertDone("5 read, 0 inserted");
    expect("select at, w from evt order by 1, 2", "1|NULL", "2|NULL", "3|1", "3|5", "3|9");

    mapKeyless("mode: append, watermark_columns: [w], load_suffix: d");
    run().assertRefused("now in the new column w", "would add them again");
    db.execute("truncate evt");
    assertThat(run().assertDone("5 inserted").output()).doesNotContain("lack the values");
  }

  @Test
  void aReplayTellsRowsApartByANewlyWrittenColumn() {
    givenKeyless("at int", "(1)");
    mapKeyless(BY_AT);
    run().assertDone();
    db.execute(
        "alter table src.evt add w int default -1; alter table evt add w int; insert into src.evt values (2, 1), (2, -1)");
    mapKeyless(BY_AT + ", quality: {expressions: [w > 0], on_fail: quarantine}");
    run().assertDone("1 inserted", "2 quarantined");

    mapKeyless(BY_AT);
    run(REPLAY).assertDone();
    expect("select * from evt order by 1, 2", "1|NULL", "2|-1", "2|1");
  }

  @Test
  void refusesWhatWouldMakeRowsUnrecognizable() {
    given(
        """
        create table src.evt (id int, at timestamp, v text); create table evt (at timestamptz, v text);
        insert into src.evt values (1, '2026-01-01', 'a')""");
    mapKeyless("mode: append, watermark_columns: [id]");
    run().assertRefused("needs the exact values of id in public.evt");
    mapKeyless(BY_AT + ", quality: {not_null: [id], on_fail: quarantine}");
    run().assertRefused("A quality rule names id, which public.evt lacks");

    mapKeyless(BY_AT);
    db.execute(
        """
        create function shout() returns trigger language plpgsql as 'begin new.v := upper(new.v); return new; end';
        create trigger shout before insert on evt for each row execute function shout()""");
    run().assertFailed("the next run would append it again");
    db.execute("drop trigger shout on evt");
    run().assertDone("1 inserted");

    pipeline.set("source_time_zone", "America/Sao_Paulo");
    mapKeyless(BY_AT + ", load_suffix: b");
    run().assertRefused("source_time_zone has changed, so a run would not recognize");
  }

  @Test
  void quarantineNeitherPilesUpNorDuplicates() {
    givenKeyless("at int, v int", "(1, -1)");
    String rule = BY_AT + ", quality: {expressions: [v > 0], on_fail: quarantine}";
    String entries = "select count(*) from espelho.ctrl_ingestion_quarantine";
    mapKeyless(BY_AT);
    run().assertDone();
    db.execute("insert into src.evt values (1, -1), (1, -1), (2, -2)");
    mapKeyless(rule);
    run().assertDone("4 quarantined");
    run().assertDone("4 quarantined");
    run(REPLAY).assertDone("4 read, 0 inserted");
    expect(entries, "4");

    db.execute("update src.evt set v = 2 where at = 2");
    run().assertDone("1 inserted");
    run().assertDone("1 read, 0 inserted");
    expect(entries, "3");

    mapKeyless(BY_AT);
    run(REPLAY).assertDone("3 read, 2 inserted");
    expect(entries, "0");
    expectSameRows();
  }

  @Test
  void aKeyNeedsNoUniqueIndexAndItsChangeNeedsANewSuffix() {
    givenKeyless("id int, at int", "(1, 1), (2, 1)");
    map(BY_AT + ", overlap: 5");
    run().assertDone("2 inserted");
    db.execute("update src.evt set at = 9 where id = 1; insert into src.evt values (3, 9)");
    run().assertDone("3 read, 1 inserted");
    expect("select * from evt order by 1", "1|1", "2|1", "3|9");

    mapKeyless(BY_AT);
    run().assertRefused("its rows were loaded by id");
    mapKeyless(BY_AT + ", load_suffix: b");
    run().assertDone("3 read, 1 inserted");
    map("src.evt", "id, at", BY_AT + ", load_suffix: b");
    run().assertRefused("its rows were loaded without one");
    map("src.evt", "id, at", BY_AT + ", load_suffix: c");
    run().assertDone("3 read, 0 inserted");

    map("load_suffix: d");
    run().assertRefused("no unique index on exactly (id)");
  }
}
