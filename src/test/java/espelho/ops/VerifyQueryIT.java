package espelho.ops;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.e2e.RunningCommand;
import espelho.lab.postgres.TestDatabase;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Verify and repair with a query source, which here is a real PostgreSQL. */
class VerifyQueryIT extends ToolFixture {
  private static final String TYPES =
      """
      create schema ext; create extension citext schema ext; grant usage on schema ext to public;
      create type mood as enum ('sad', 'glad', 'bad');
      create domain cents as numeric(12, 2);
      create table thing (word ext.citext, mood mood, n numeric, price cents, f float8, r real, doc jsonb, raw json, tags varchar(3)[], span interval,
        cash money, at timestamptz, day date, blob bytea, code char(4), ip inet, zoned timetz, flag bool, primary key (mood, word));
      """;

  @Test
  void everyTypeComparesEqualUntilOneValueIsChanged() {
    query(
        TYPES
            + """
        insert into thing values
          ('Ab', 'sad', 1.50, 10000, '-0', 0.1, '{"b": 1.0, "a": [2]}', '{"b":1,  "a":2}', '{a,NULL}', '1 mon 2 days', 3.5, '2026-01-01 12:00+03', '2026-01-01', '\\x00ff', 'x', '10.0.0.1', '10:00+02', true),
          ('ac', 'glad', 'Infinity', 0, 'NaN', '-Infinity', 'null', '1', '{}', '-1 hour', -1, 'infinity', '-infinity', '', '', '::1', '00:00Z', false),
          ('AD', 'bad', 'NaN', -0.01, 1e308, 0, '"é"', '[]', null, null, null, null, null, null, null, null, null, null);
        insert into thing (word, mood, n) select (case when g % 2 = 0 then 'k' else 'K' end) || md5(g::text), 'glad', g * 10000 / 7.0 from generate_series(1, 10500) g""",
        TYPES);
    pipeline
        .table("public.thing", "word, mood", "thing")
        .tableSetting("public.thing", "mode", "full_refresh");
    tool("verify").assertFailed("No run has published");
    tool("run").assertDone();
    tool("verify").assertDone("10,503       10,503", "Equal");

    target.execute(
        """
        update thing set word = 'AB', n = 1.5, f = 0, doc = '{"b": 1, "a": [2]}', raw = '{"b":1, "a":2}', tags = '{a}', span = '32 days', at = at + '1 us' where mood = 'sad';
        delete from thing where mood = 'bad'""");
    tool("verify")
        .assertEnded(
            3,
            "mood=sad, word=AB  in word, n, f, doc, raw, tags, span, at\n",
            "missing    mood=bad, word=AD");
    tool("verify", "--repair").assertDone("Repaired 2 rows");
    tool("verify").assertDone("Equal");
  }

  @Test
  void followsEachTablesModeFilterAndWatermark() {
    String tables =
        "create table filtered (id int primary key, v int); create table marked (id int primary key, v int); create table log (id int primary key, v int);";
    TestDatabase origin =
        query(
            tables
                + """
        create table soft (id int primary key, v int);
        insert into filtered select g, g from generate_series(1, 5) g;
        insert into marked table filtered; insert into log table filtered; insert into soft table filtered""",
            tables
                + "create table soft (id int primary key, v int, is_active bool not null, deleted_at timestamptz)");
    Stream.of("filtered", "marked", "log", "soft")
        .forEach(name -> pipeline.table("public." + name, "id", name));
    pipeline
        .tableSetting("public.filtered", "filter", "v > 2")
        .tableSetting("public.filtered", "quality", Map.of("not_null", List.of("v")))
        .tableSetting("public.marked", "watermark_columns", "v")
        .tableSetting("public.log", "mode", "append")
        .tableSetting("public.log", "watermark_columns", "v")
        .tableSetting("public.soft", "mode", "snapshot_reconcile_soft_delete");
    tool("run").assertDone();
    target.execute("delete from log; insert into soft values (8, 8, false, now())");
    tool("verify").assertDone("Equal: 13 rows in 3 tables", "Mode append keeps a history");

    origin.execute("update marked set v = 9 where id = 1");
    tool("verify").assertFailed("Cannot be sure of 1 row");

    target.execute(
        "update soft set is_active = false, deleted_at = now() where id = 2; update soft set is_active = true where id = 8");
    tool("verify", "--table", "soft", "--repair").assertDone("missing    id=2", "extra      id=8");
    assertThat(
            target.rows(
                "select id, is_active, deleted_at is null from soft where id in (2, 8) order by id"))
        .containsExactly("2|t|t", "8|f|f");

    target.execute("delete from filtered");
    tool("verify", "--table", "filtered", "--repair")
        .assertEnded(3, "only a run applies its quality rules");
    assertThat(json(tool("status", "--json")).at("/tables/1").toString())
        .contains("\"phase\":\"succeeded\",\"loaded\":5");
  }

  @Test
  void aRepairGivesWayToARunThatPublishesFirst() throws SQLException {
    String table = "create table item (id int primary key);";
    query(table + "insert into item values (1), (2)", table);
    pipeline.table("public.item", "id", "item").tableSetting("public.item", "mode", "full_refresh");
    tool("run").assertDone();
    target.execute("delete from item where id = 2");

    try (Connection publisher = target.connect();
        Statement statement = publisher.createStatement()) {
      statement.execute(
          "begin; delete from item where id = 2; update espelho.ctrl_ingestion_runs set status = 'x'");
      RunningCommand repair = RunningCommand.start("verify", pipeline.write(), "--repair");
      repair.awaitThat(
          () ->
              assertThat(
                      target.rows(
                          "select from pg_locks where not granted and relation = 'item'::regclass"))
                  .hasSize(1));
      statement.execute("commit");
      repair.end().assertEnded(3, "A run published this table during the repair");
    }
    assertThat(target.rows("select id from item")).containsExactly("1");
  }
}
