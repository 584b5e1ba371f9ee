package espelho.query;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class QualityIT extends QueryFixture {
  private static final String RULES =
      """
      not_null: [total], unique_key: [code], accepted_values: {status: [new, paid]}, min_rows: 9, max_null_ratio: {total: 0.1},
      expressions: ['total >= 0', 'Origin <> 0']""";

  private static final String QUARANTINE =
      "select row_data ->> 'id', reason from espelho.ctrl_ingestion_quarantine order by 1";

  @Test
  void everyBrokenRuleIsNamedAndFailsTheRunUnlessItOnlyWarns() {
    given(
        """
        create table src.evt (id int, total int, code text, status text, origin int); create table evt (id int primary key, total int, code text, status text);
        insert into src.evt values (1, null, 'a', 'new', 1), (2, -1, 'a', 'secret', 0), (3, 1, null, null, 1), (4, 1, null, 'paid', 1)
        """);
    String[] broken = {
      "not_null(total) is broken by 1 of 4",
      "unique_key(code) is broken by 2 of 4",
      "accepted_values(status) is broken by 1 of 4",
      "min_rows is 9, and there are 4",
      "max_null_ratio of total is 0.1, and 1 of 4",
      "expression(total >= 0) is broken by 1 of 4",
      "expression(Origin <> 0) is broken by 1 of 4"
    };
    map("quality: {" + RULES + "}");
    assertThat(run().assertFailed(broken).output()).doesNotContain("secret");
    expectIds();

    map("quality: {on_fail: warn, " + RULES + "}");
    run().assertDone(broken);
    expectIds(1, 2, 3, 4);
    expect(
        "select cardinality(warnings) from espelho.ctrl_ingestion_runs where status = 'succeeded'",
        "7");
  }

  @Test
  void quarantinedRowsDoNotMoveTheWatermarkAndAreReplayedUnlessSuperseded() {
    givenEvents("id int, total int, doc json, at timestamp");
    db.execute(
        "insert into src.evt values (1, -1, '{\"b\":  1}', '2026-01-01'), (2, -2, null, '2026-01-02'), (3, 3, null, '2026-01-03'), (4, null, null, '2026-02-01')");
    String rules =
        "watermark_columns: [at], quality: {on_fail: quarantine, not_null: [total], expressions: ['total >= %s']}";
    map(rules.formatted(0));
    run().assertDone("1 inserted, 0 updated, 3 quarantined");
    expectWatermark("2026-01-03T00:00:00");

    db.execute("update src.evt set total = 2, at = '2026-01-04' where id = 2");
    run().assertDone();
    expect(QUARANTINE, "1|expression(total >= 0)", "4|not_null(total)");

    map(rules.formatted(-5));
    run(QueryPassOptions.Goal.REPLAY_QUARANTINE)
        .assertDone("2 read, 1 inserted, 0 updated, 1 quarantined");
    expect(
        "select id, total, doc from evt order by id", "1|-1|{\"b\":  1}", "2|2|NULL", "3|3|NULL");
    expect(QUARANTINE, "4|not_null(total)");
    expectWatermark("2026-01-04T00:00:00");
  }

  @Test
  void aQuarantinedKeyHasNotVanishedFromASnapshot() {
    givenEvents("id int, total int");
    db.execute(
        "insert into evt values (1, 1), (2, 2); insert into src.evt values (1, null), (3, 3)");
    map("mode: full_refresh, quality: {on_fail: quarantine, not_null: [total]}");
    run().assertDone();
    expect("select * from evt order by id", "1|1", "3|3");

    db.execute("delete from src.evt where id = 1");
    run().assertDone();
    expect(QUARANTINE);
  }

  @Test
  void anOlderVersionLeavesANewerOneInQuarantine() {
    givenEvents("id int, version int, total int, seq int");
    db.execute(
        "insert into src.evt values (1, 5, -1, 1), (2, 5, -1, 2), (3, 5, -1, 3), (9, 1, 1, 4)");
    String rules =
        "watermark_columns: [seq], dedup_order_expr: version DESC, quality: {on_fail: quarantine, expressions: ['total >= %s']}";
    String versions =
        "select row_data ->> 'id', row_data ->> 'version' from espelho.ctrl_ingestion_quarantine order by 1";
    map(rules.formatted(0));
    run().assertDone("3 quarantined");
    db.execute("insert into src.evt values (1, 4, 1, 5), (2, 4, -1, 6), (3, 5, 1, 7)");
    run().assertDone();
    expect(versions, "1|5", "2|5");

    map(rules.formatted(-5));
    run(QueryPassOptions.Goal.REPLAY_QUARANTINE).assertDone();
    expect("select id, version, total from evt order by id", "1|5|-1", "2|5|-1", "3|5|1", "9|1|1");
    expect(versions);
  }
}
