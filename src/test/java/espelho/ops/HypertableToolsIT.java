package espelho.ops;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.postgres.TimescaleStandIn;
import java.util.List;
import org.junit.jupiter.api.Test;

/** A query source and the tools, with a stand-in hypertable at either end. */
class HypertableToolsIT extends ToolFixture {
  @Test
  void aSourcesChunksAreReadAndATargetIsRefused() {
    String ddl = TimescaleStandIn.CATALOG + "create table t (id int primary key);";
    String hypertable = TimescaleStandIn.convert("public", "t");
    query(ddl + "insert into t values (1), (2);" + hypertable, ddl);
    pipeline.table("public.t", "id", "t").tableSetting("public.t", "mode", "full_refresh");
    tool("run").assertDone();
    assertThat(target.rows("select id from t order by id")).containsExactly("1", "2");
    tool("verify").assertDone("Equal: 2 rows");

    target.execute(hypertable);
    for (String command : List.of("check", "run", "verify", "cutover")) {
      tool(command).assertRefused("public.t is a TimescaleDB hypertable");
    }
  }
}
