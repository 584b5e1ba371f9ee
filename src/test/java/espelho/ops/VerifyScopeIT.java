package espelho.ops;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.e2e.RunningCommand;
import espelho.lab.postgres.TestDatabase;
import espelho.lab.sqlserver.engine.Table;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** What verify and cutover say of the rows and columns that the job does not copy. */
class VerifyScopeIT extends ToolFixture {
  private static final String ITEM = "create table item (id int unique, day date);";
  private static final String ROWS =
      "insert into item values (1, '2026-01-01'), (2, '2026-01-02'), (3, '2026-01-03');";
  private static final String IDS = "select id from item order by id";

  @Test
  void anUpsertKeepsTheRowsThatHaveLeftItsFilter() {
    TestDatabase origin = queried("filter", "day < '2026-02-01'");
    origin.execute("update item set day = null where id = 2; delete from item where id = 3");

    tool("verify", "--repair")
        .assertDone("extra      id=3", "Repaired 1 row", "outside the filter");
    assertThat(target.rows(IDS)).containsExactly("1", "2");

    pipeline.tableSetting("public.item", "mode", "full_refresh");
    tool("verify").assertEnded(3, "extra      id=2");
  }

  @Test
  void aRepairDeletesNothingFromATableWithAWindow() {
    queried("execution", window("2026-01-04"));
    target.execute(
        "insert into item values (9, '2020-01-01'), (null, null); delete from item where id = 1");

    tool("verify", "--repair").assertEnded(3, "Extra rows were not deleted", "Repaired 1 row");

    assertThat(target.rows(IDS)).containsExactly("1", "2", "3", "9", "NULL");
  }

  @Test
  void aRepairRefusesASourceThatARunWouldRefuseAsTooSmall() {
    TestDatabase origin = queried("mode", "full_refresh");
    target.execute("insert into item values (null, null)");
    origin.execute("delete from item where id > 1");
    pipeline.tableSetting("public.item", "quality", Map.of("min_rows", 2));
    tool("verify", "--repair").assertEnded(3, "fewer rows than min_rows");

    origin.execute("delete from item");
    pipeline.tableSetting("public.item", "quality", Map.of("min_rows", 0));
    tool("verify", "--repair").assertEnded(3, "set allow_empty: true");
    assertThat(target.rows(IDS)).hasSize(4);

    pipeline.tableSetting("public.item", "allow_empty", true);
    tool("verify", "--repair").assertDone("Repaired 4 rows");
  }

  @Test
  void rowsOutsideAWindowAreNotCountedAsEqualAndHoldBackACutover() {
    queried("execution", window("2026-01-03"));

    tool("cutover").assertFailed("No run copies the 1 source row", "No sequence was moved");
    tool("cutover", "--no-verify").assertFailed("No run copies the 1 source row");
    tool("verify").assertDone("Equal: 2 rows", "Not counted: 1 source row");

    pipeline.tableSetting("public.item", "execution", window("2026-01-04"));
    tool("cutover").assertDone("Equal: 3 rows", "Ready to cut over");
  }

  @Test
  void aQuerySourcesRowsMayShareAKeyOnlyIfTheFileSaysWhichToKeep() {
    TestDatabase origin = queried("mode", "full_refresh");
    origin.execute(
        "alter table item drop constraint item_id_key; insert into item values (1, '2025-01-01')");
    tool("verify").assertFailed("several source rows (1)");

    pipeline.tableSetting("public.item", "dedup_order_expr", "day desc");
    tool("verify").assertDone("several source rows (1)");
  }

  @Test
  void capturedRowsThatCollapseOntoOneKeyAreNotEqual() {
    Table item =
        source
            .table("dbo", "item")
            .column("ID", "int")
            .column("CODE", "int not null")
            .primaryKey("ID")
            .create();
    item.insert(1, 1);
    source.cdc().enable(item);
    capture("create table item (id int, code int primary key)");
    pipeline.table("dbo.item", "CODE", "item");
    RunningCommand.catchUp(pipeline).assertDone();
    item.insert(2, 1);
    RunningCommand.catchUp(pipeline).assertDone();

    tool("verify").assertFailed("several source rows (1)", "Not sure of 1 table");
  }

  @Test
  void namesACapturedColumnThatGoesNowhere() {
    items(1);
    target.execute("alter table item drop name, drop qty");
    pipeline.tableSetting("dbo.item", "exclude_columns", List.of("NAME"));

    tool("cutover").assertDone("were not compared: QTY.");
  }

  @Test
  void namesAQueriedColumnThatGoesNowhere() {
    queried("mode", "full_refresh").execute("alter table item add a int, add b int, add c int");
    pipeline.tableSetting("public.item", "exclude_columns", List.of("b"));

    tool("verify").assertDone("were not compared: a, c.");
  }

  private TestDatabase queried(String setting, Object value) {
    TestDatabase origin = query(ITEM + ROWS, ITEM);
    pipeline.table("public.item", "id", "item").tableSetting("public.item", setting, value);
    tool("run").assertDone();
    return origin;
  }

  private static Map<String, Object> window(String end) {
    return Map.of(
        "window", Map.of("column", "day", "start", "2026-01-01", "end", end, "interval", "1 week"));
  }
}
