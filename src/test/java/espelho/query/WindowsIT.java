package espelho.query;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class WindowsIT extends QueryFixture {
  private static final String DAYS =
      "column: at, interval: 1 day, start: '2026-01-01T00:00:00Z', end: '2026-01-04T12:00:00Z'";
  private static final String CHILDREN =
      "select window_label, status from espelho.ctrl_ingestion_runs where window_label is not null order by started_at, 1";

  private void givenABadSecondDay() {
    given(
        """
        create table src.evt (id int primary key, v text, at timestamptz); create table evt (id int primary key, v varchar(2), at timestamptz);
        insert into src.evt values (0, 'ok', '2025-12-31 23:59:59.999999Z'), (1, 'ok', '2026-01-01Z'), (2, 'long', '2026-01-02Z'),
          (3, 'ok', '2026-01-03Z'), (4, 'ok', '2026-01-04 11:59Z'), (5, 'ok', '2026-01-04 12:00Z')
        """);
  }

  @Test
  void aBackfillStopsAtAFailureAndLaterSkipsWhatSucceeded() {
    givenABadSecondDay();
    map("watermark_columns: [at], execution: {window: {" + DAYS + "}}");
    run().assertFailed("1 of 4 windows published, 1 failed, 2 not run");
    expectIds(1);
    expect(CHILDREN, "2026-01-01|succeeded", "2026-01-02|failed");
    assertThat(db.rows("select error from espelho.ctrl_ingestion_runs where parent_run_id is null"))
        .singleElement()
        .asString()
        .contains("2 not run. Window 2026-01-02: ", "too long");
    expectNoStaging();

    run(QueryPassOptions.Goal.DRY_RUN)
        .assertDone(
            "3 of 4 windows",
            "2026-01-01  [2026-01-01T00:00Z, 2026-01-02T00:00Z)  done before",
            "[2026-01-04T00:00Z, 2026-01-04T12:00Z)");
    db.execute("alter table evt alter v type text; delete from evt");
    run().assertDone("1 done before", "window 2026-01-04 (4 of 4)");
    expectIds(2, 3, 4);

    run(new QueryPassOptions(QueryPassOptions.Goal.RUN, true, null))
        .assertDone("4 of 4 windows published");
    expectIds(1, 2, 3, 4);
    expect("select * from espelho.ctrl_ingestion_state");
    expect(
        """
        select count(*), sum(c.rows_read) from espelho.ctrl_ingestion_runs c join espelho.ctrl_ingestion_runs p on p.run_id = c.parent_run_id
        where c.idempotency_key = p.idempotency_key || '/' || c.window_label and p.status = 'succeeded'
        """,
        "7|7");
  }

  @Test
  void aCatchUpMovesTheWatermarkOnlyOverUnbrokenWindows() {
    givenABadSecondDay();
    map("execution: {catchup: {enabled: true, on_failure: continue, " + DAYS + "}}");
    run().assertFailed("3 of 4 windows published, 1 failed");
    expectIds(1, 3, 4);
    expectWatermark("2026-01-01T00:00:00Z");

    db.execute("alter table evt alter v type text");
    run().assertDone();
    expectWatermark("2026-01-04T11:59:00Z");
  }

  @Test
  void aCatchUpStartsAtTheWatermarkAndNeverJumpsAGap() {
    givenEvents("id int, at timestamp");
    pipeline.set("source_time_zone", "America/Sao_Paulo");
    String catchUp =
        "watermark_columns: [at], execution: {catchup: {interval: 1 day, end: '2026-05-01T03:00:00Z'%s}}";
    map(catchUp.formatted(""));
    run().assertRefused("has no start, and the table has no saved mark");

    db.execute("insert into src.evt values (1, '2026-04-28 10:00')");
    map("watermark_columns: [at]");
    run().assertDone();
    db.execute(
        "insert into src.evt values (0, '2026-04-28 09:00'), (2, '2026-04-29 12:00'), (3, '2026-04-30 23:59'), (4, '2026-05-01 00:00')");
    map(catchUp.formatted(", start: '2026-04-30'"));
    run().assertDone("unread rows between the saved mark and start");
    expectWatermark("2026-04-28T10:00:00");

    map(catchUp.formatted(""));
    run().assertDone("window 2026-04-28 (1 of 3)");
    expectIds(1, 2, 3);
    expectWatermark("2026-04-30T23:59:00");
  }

  @Test
  void aWindowThatHadNotEndedIsReadAgain() {
    givenEvents("id int, at date");
    map(
        "execution: {window: {column: at, interval: 1 month, start: '2999-01-01', end: '2999-02-01'}}");
    run().assertDone();
    db.execute("insert into src.evt values (1, '2999-01-31')");

    run().assertDone();
    expectIds(1);
  }

  @Test
  void aBackfillOfOldVersionsLeavesNewerRowsAlone() {
    givenEvents("id int, v text, at timestamptz");
    db.execute(
        "insert into src.evt values (1, 'old', '2026-01-02Z'), (2, 'old', '2026-01-01Z'), (2, 'new', '2026-01-03Z'); insert into evt values (1, 'new', '2026-06-01Z')");
    map("execution: {window: {" + DAYS + "}}");

    run().assertDone();
    expect("select id, v from evt order by id", "1|new", "2|new");
  }

  @Test
  void windowsThatSpanSeveralJobsAreEachPublishedOnce() {
    given(
        """
        create table src.evt (id int primary key, at date); create table evt (like src.evt including all);
        insert into src.evt select n, date '2025-01-01' + n from generate_series(-1, 365) n
        """);
    map(
        "mode: append, execution: {window: {column: at, interval: 1 day, start: '2025-01-01', end: '2025-03-02'}}");

    run().assertDone("60 of 60 windows published; 60 read, 60 inserted");
    expect("select min(id), max(id) from evt", "0|59");
  }

  @Test
  void aRowThatLosesByItsWindowColumnAloneIsReported() {
    given(
        """
        create table src.log (id int primary key, at timestamptz, version int); create view src.evt as select * from src.log;
        create table evt (like src.log including all);
        insert into evt values (1, '2026-01-03Z', 1); insert into src.log values (1, '2026-01-01Z', 2)
        """);
    map("execution: {window: {" + DAYS + "}}");
    run().assertDone("1 of the rows were dropped", "the target is stale");

    map("dedup_order_expr: version desc, execution: {window: {" + DAYS + "}}");
    run(new QueryPassOptions(QueryPassOptions.Goal.RUN, true, null)).assertDone();
    expect("select version from evt", "2");
  }
}
