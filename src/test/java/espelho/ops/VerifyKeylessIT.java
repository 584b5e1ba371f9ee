package espelho.ops;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import espelho.connector.postgres.session.AdvisoryLocks;
import espelho.e2e.RunningCommand;
import espelho.lab.postgres.TestDatabase;
import espelho.lab.sqlserver.engine.Table;
import espelho.model.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Verify and repair of tables without a key. */
class VerifyKeylessIT extends ToolFixture {
  private static final String TALLY =
      "create table tally (who text, doc jsonb, spot point, n smallint);";
  private static final String ROWS =
      "select who, count(*) from tally where n is null group by 1 order by 1";

  private void map(String source) {
    pipeline
        .table(source, "", "tally")
        .withoutTableSetting(source, "primary_key")
        .tableSetting(source, "mode", "full_refresh");
  }

  @Test
  void countsMissingAndExtraCopiesAndRepairsThem() {
    TestDatabase origin =
        query(
            TALLY
                + """
                insert into tally select 'secret', '{"a":1}', '(1,2)' from generate_series(1, 3);
                insert into tally (who) values (null), (null), ('gone');
                insert into tally (n) select g % 100 from generate_series(1, 10500) g""",
            TALLY);
    map("public.tally");
    tool("run").assertDone();
    tool("verify").assertDone("Equal: 10,506 rows");

    origin.execute("delete from tally where who = 'gone'");
    target.execute(
        "delete from tally where ctid in (select ctid from tally where who = 'secret' limit 2); insert into tally values (null), (null)");
    assertThat(tool("verify").assertEnded(3, "2 missing, 3 extra").output())
        .doesNotContain("secret");
    JsonNode table = json(tool("verify", "--json")).at("/tables/0");
    assertThat(List.of("missing", "extra", "different", "differences"))
        .map(name -> table.get(name).toString())
        .containsExactly("2", "3", "0", "[]");

    target.execute(
        """
        create function shout() returns trigger language plpgsql as 'begin new.who := upper(new.who); return new; end';
        create trigger shout before insert on tally for each row execute function shout()""");
    tool("verify", "--repair").assertEnded(3, "Look for a trigger");
    assertThat(target.rows(ROWS)).containsExactly("gone|1", "secret|1", "NULL|4");

    target.execute("drop trigger shout on tally");
    tool("verify", "--repair").assertDone("Repaired 5 rows");
    assertThat(target.rows(ROWS)).containsExactly("secret|3", "NULL|2");
  }

  @Test
  void accountsForQuarantinedAndUnfitRows() {
    TestDatabase origin =
        query("create table tally (n int); insert into tally values (1), (-1), (-1)", TALLY);
    map("public.tally");
    pipeline.tableSetting(
        "public.tally",
        "quality",
        Map.of("expressions", List.of("n > 0"), "on_fail", "quarantine"));
    tool("run").assertDone();
    origin.execute("insert into tally values (99999), (88888)");

    tool("verify", "--repair")
        .assertEnded(3, "Quarantine explains 2 rows", "only a run applies its quality rules");
    assertThat(json(tool("verify", "--json")).at("/tables/0/unfit").asInt()).isEqualTo(2);
  }

  @Test
  void aRowWhoseNumberChangesBetweenTheReadsIsNotConfirmed() throws SQLException {
    TestDatabase origin = query(TALLY + "insert into tally values ('a')", TALLY);
    map("public.tally");
    tool("run").assertDone();
    origin.execute("insert into tally values ('a')");

    RunningCommand verify;
    try (Connection pass = target.connect();
        Statement statement = pass.createStatement()) {
      statement.execute(
          "select pg_advisory_lock(" + AdvisoryLocks.key(new TableName("public", "tally")) + ")");
      verify = RunningCommand.start("verify", pipeline.write());
      verify.awaitOutput("waiting for the pass");
      origin.execute("insert into tally values ('a')");
    }
    verify.end().assertFailed("Cannot be sure of 2 rows");
  }

  @Test
  void anAppendTableMustHaveEachLoadedRowAsOftenAsTheSourceAndMayKeepOthers() {
    TestDatabase origin =
        query(TALLY + "insert into tally (n) values (1), (2), (2), (3), (3)", TALLY);
    map("public.tally");
    pipeline
        .tableSetting("public.tally", "mode", "append")
        .tableSetting("public.tally", "watermark_columns", "n");
    tool("run").assertDone();
    origin.execute("delete from tally where n = 1");
    tool("verify").assertDone("Equal: 4 rows", "keeps 1 row that the source no longer has");

    origin.execute("insert into tally (n) values (4)");
    tool("verify").assertFailed("Cannot be sure of 1 row");

    tool("run").assertDone();
    origin.execute("insert into tally (n) values (2)");
    target.execute("insert into tally (n) values (3), (3)");
    tool("verify", "--repair").assertEnded(3, "1 missing, 2 extra", "load_suffix");
    tool("cutover").assertEnded(3);

    pipeline.tableSetting("public.tally", "load_suffix", "2");
    tool("run").assertDone("1 inserted");
    tool("verify").assertEnded(3, "0 missing, 2 extra");
  }

  @Test
  void rowsOutsideTheWindowOfAnAppendTableAreNotMissing() {
    String events = "create table tally (day date);";
    query(
        events + "insert into tally values ('2024-01-01'), ('2024-02-01'), ('2024-02-01')", events);
    map("public.tally");
    Map<String, String> january =
        Map.of("column", "day", "start", "2024-01-01", "end", "2024-02-01", "interval", "1 month");
    pipeline
        .tableSetting("public.tally", "mode", "append")
        .tableSetting("public.tally", "execution", Map.of("window", january));
    tool("run").assertDone();

    assertThat(json(tool("verify", "--json").assertDone()).at("/tables/0/outside_window").asInt())
        .isEqualTo(2);
  }

  @Test
  void comparesAHeapOfSqlServer() {
    Table heap = source.table("dbo", "Tally").column("Who", "nvarchar(9)").create();
    heap.insert("a");
    heap.insert("a");
    queryStandIn("create schema espelho authorization $ROLE;" + TALLY);
    map("dbo.Tally");
    tool("run").assertDone("2 inserted", "absent, or there twice");
    tool("verify").assertDone("Equal: 2 rows");

    heap.insert("a");
    tool("verify", "--repair").assertDone("1 missing, 0 extra");
    assertThat(target.rows(ROWS)).containsExactly("a|3");
  }
}
