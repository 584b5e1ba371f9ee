package espelho.query;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import org.junit.jupiter.api.Test;

/** How a catch-up respects and moves the saved watermark. */
class CatchUpIT extends QueryFixture {
  private static final String MARKED = "watermark_columns: [at]";
  private static final String FROM_MARK =
      "execution: {catchup: {interval: 1 day, end: '2026-05-01'}}";
  private static final String FROM_START =
      "execution: {catchup: {interval: 1 day, start: '2026-04-29', end: '2026-05-01'}}";

  private void givenAWatermarkAfter(String rows) {
    givenEvents("id int, at date");
    db.execute("insert into src.evt values " + rows);
    map(MARKED);
    run().assertDone();
  }

  @Test
  void aStartAfterTheWatermarkSkipsNoTie() {
    givenAWatermarkAfter("(1, '2026-04-28')");
    db.execute(
        "insert into src.evt values (0, '2026-04-27'), (2, '2026-04-28'), (3, '2026-04-30')");
    map(MARKED + ", " + FROM_START);

    run().assertDone();
    expectIds(1, 2, 3);
    expectWatermark("2026-04-30");
  }

  @Test
  void aStartAtTheWatermarkSkipsNoOverlap() {
    givenAWatermarkAfter("(1, '2026-04-29')");
    db.execute(
        "insert into src.evt values (0, '2026-04-26'), (2, '2026-04-27'), (3, '2026-04-30')");
    map(MARKED + ", overlap: 2 days, " + FROM_START);

    run().assertDone();
    expectIds(1, 2, 3);
  }

  @Test
  void aDiscardedWatermarkIsNotReplacedWhileRowsLieBeforeStart() {
    givenAWatermarkAfter("(1, '2026-04-01'), (2, '2026-04-29')");
    db.execute("alter table src.evt add v int default 7; alter table evt add v int");
    map(MARKED + ", " + FROM_START);
    run().assertDone("a new column to fill", "rows before start are not read again");

    map(MARKED);
    run().assertDone("All rows were read again");
    expect("select id, v from evt order by id", "1|7", "2|7");
  }

  @Test
  void aDiscardedWatermarkIsReplacedWhenStartLeavesNoRowOut() {
    givenAWatermarkAfter("(1, '2026-04-29')");
    map(MARKED + ", load_suffix: '2', " + FROM_START);

    run().assertDone("load_suffix has changed");
    assertThat(run().assertDone().output()).doesNotContain("load_suffix has changed");
  }

  @Test
  void rowsWithoutAWatermarkAreLoadedFirstAndReportedOnceLater() {
    givenEvents("id int, at date");
    db.execute("insert into src.evt values (1, null), (2, '2026-04-29')");
    map(MARKED + ", " + FROM_START);
    run().assertDone();
    expectIds(1, 2);

    db.execute("insert into src.evt values (3, null)");
    assertThat(run().assertDone().output()).containsOnlyOnce("2 of the source's rows have a NULL");
  }

  @Test
  void aWatermarkBeyondTheSourceIsReportedEvenWithoutAWindow() {
    givenAWatermarkAfter("(1, '2026-04-28'), (2, '2999-01-01')");
    db.execute("delete from src.evt where id = 2");
    map(MARKED + ", " + FROM_MARK);

    run()
        .assertDone(
            "0 of 0 windows", "lies in the future", "highest watermark is below the saved mark");
    expect(
        "select cardinality(warnings) from espelho.ctrl_ingestion_runs where kind = 'catchup'",
        "2");
  }

  @Test
  void aSourceThatCannotBeSurveyedFailsTheCatchUp() {
    givenEvents("id int, at date");
    db.execute("insert into src.evt values (1, '2026-04-29')");
    map(MARKED + ", filter: '1 / (id - 1) > 0', " + FROM_START);

    run().assertFailed("catch-up failed", "2 not run");
    expect("select kind, status from espelho.ctrl_ingestion_runs", "catchup|failed");
  }

  @Test
  void anHourThatTheClocksRepeatIsReadWhole() {
    givenEvents("id int, at timestamp");
    pipeline.set("source_time_zone", "America/New_York");
    now = Instant.parse("2026-11-01T07:30:00Z");
    db.execute("insert into src.evt values (1, '2026-11-01 01:59')");
    map(MARKED);
    run().assertDone();
    db.execute("insert into src.evt values (2, '2026-11-01 01:00'), (3, '2026-11-01 02:10')");
    map(MARKED + ", execution: {catchup: {interval: 1 day}}");

    run().assertDone();
    expectIds(1, 2, 3);
  }
}
