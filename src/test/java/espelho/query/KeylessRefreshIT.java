package espelho.query;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** Mode {@code full_refresh} without a key. */
class KeylessRefreshIT extends QueryFixture {
  private static final String COUNTS = "select v, count(*) from evt group by 1 order by 1";

  @Test
  void followsRandomMultisetsIntoPartitionsAndWritesOnlyTheDifference() {
    String columns = "p int, v text, doc json, x xml, spot point, n numeric";
    given(
        """
        create table src.evt (%1$s);
        create table evt (%1$s, serial int generated always as identity) partition by list (p);
        create table evt0 partition of evt for values in (0); create table evt1 partition of evt default"""
            .formatted(columns));
    mapKeyless("mode: full_refresh, allow_empty: true");
    String rows = "select row(p, v, doc, x, spot, n)::text from %s";
    String ordered = rows + " order by 1";
    Random random = new Random(17);
    for (int round = 0; round < 6; round++) {
      db.execute(
          """
          select setseed(%s);
          delete from src.evt where random() < %s;
          insert into src.evt
            select (array[0, 1, null])[1 + floor(random() * 3)], (array['', null])[1 + floor(random() * 2)],
              (array['{"a":1}', '{"a": 1}'])[1 + floor(random() * 2)]::json, '<a/>', '(1,2)', (array[1.0, 1.00])[1 + floor(random() * 2)]
            from generate_series(1, %s)"""
              .formatted(random.nextDouble(), round == 4 ? 1 : 0.4, round == 4 ? 0 : 60));
      String surplus = "(" + rows + " except all " + rows + ") d";
      int missing = db.rows("select from " + surplus.formatted("src.evt", "evt")).size();
      int extra = db.rows("select from " + surplus.formatted("evt", "src.evt")).size();
      List<String> before = db.rows("select serial from evt");

      run().assertDone(missing + " inserted, 0 updated" + (extra == 0 ? "." : ", " + extra));
      assertThat(db.rows(ordered.formatted("evt")))
          .isEqualTo(db.rows(ordered.formatted("src.evt")));
      assertThat(db.rows("select serial from evt").stream().filter(before::contains))
          .hasSize(before.size() - extra);
    }
    expectNoStaging();
  }

  @Test
  void guardsAgainstAnEmptySourceAndATriggerThatSkips() {
    givenKeyless("v int", "(1), (1)");
    mapKeyless("mode: full_refresh");
    run().assertDone();
    db.execute("delete from src.evt");
    run().assertFailed("allow_empty");

    db.execute(
        """
        insert into src.evt values (1), (2);
        create function skip() returns trigger language plpgsql as 'begin return null; end';
        create trigger skip before delete on evt for each row execute function skip()""");
    run().assertFailed("silently skipped");
    db.execute(
        "drop trigger skip on evt; create trigger skip before insert on evt for each row execute function skip()");
    run().assertFailed("silently skipped");
    expect(COUNTS, "1|2");
  }

  @Test
  void explainsAUniqueIndexAndAPublication() {
    givenKeyless("v int, w int", "(1, 1)");
    db.execute("create unique index one on evt (v)");
    mapKeyless("mode: full_refresh");
    run().assertDone("unique index one of public.evt fails its run");
    db.execute("update src.evt set w = 2");
    run().assertDone("1 inserted, 0 updated, 1 deleted");
    db.execute("insert into src.evt values (1, 2)");
    run().assertFailed("unique index one", "or set primary_key");

    db.execute("drop index one; create publication p for table evt");
    run(QueryPassOptions.Goal.CHECK)
        .assertRefused("ALTER TABLE \"public\".\"evt\" REPLICA IDENTITY FULL;");
    db.execute("alter table evt replica identity full");
    run().assertDone();
    expect(COUNTS, "1|2");
  }

  @Test
  void onlyAPartitionThatPublishesDeletesNeedsAReplicaIdentity() {
    given(
        """
        create table src.evt (v int); insert into src.evt values (0), (1);
        create table evt (v int, serial int generated always as identity) partition by list (v);
        create table evt0 partition of evt for values in (0); create table evt1 partition of evt default;
        alter table evt0 add primary key (serial);
        create publication p for table evt with (publish = 'insert', publish_via_partition_root)""");
    mapKeyless("mode: full_refresh");
    run().assertDone();

    db.execute("alter publication p set (publish = 'delete'); update src.evt set v = 2");
    assertThat(run().assertRefused("ALTER TABLE \"public\".\"evt1\" REPLICA").output())
        .doesNotContain("evt0");
    db.execute("alter table evt1 replica identity full");
    run().assertDone("2 deleted");
  }

  @Test
  void quarantinesEachCopyOnceAndReplaysEachOnce() {
    givenKeyless("v int", "(1), (-1), (-1)");
    mapKeyless("mode: full_refresh, quality: {expressions: [v > 0], on_fail: quarantine}");
    run().assertDone("2 quarantined");
    run().assertDone("2 quarantined");
    run(QueryPassOptions.Goal.REPLAY_QUARANTINE).assertDone("2 read, 0 inserted");

    db.execute("update espelho.ctrl_ingestion_quarantine set row_data = '{\"v\": \"01\"}'");
    run(QueryPassOptions.Goal.REPLAY_QUARANTINE).assertDone("2 read, 2 inserted");
    run(QueryPassOptions.Goal.REPLAY_QUARANTINE).assertDone("0 read");
    expect(COUNTS, "1|3");

    db.execute("delete from src.evt where v = 1");
    run().assertFailed("allow_empty");
  }

  @Test
  void aKeyMayComeAndGoButDeduplicationNeedsOne() {
    givenKeyless("v int", "(1), (1)");
    mapKeyless("mode: full_refresh");
    run().assertDone();

    db.execute("delete from evt where ctid = '(0,1)'; alter table evt add primary key (v)");
    pipeline.tableSetting("src.evt", "dedup_order_expr", "v");
    run().assertRefused("Set primary_key, or remove dedup_order_expr");
    pipeline.tableSetting("src.evt", "primary_key", "v");
    run().assertDone("0 inserted");
  }
}
