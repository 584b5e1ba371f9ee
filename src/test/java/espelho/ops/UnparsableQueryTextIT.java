package espelho.ops;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.e2e.FinishedCommand;
import espelho.lab.postgres.TestDatabase;
import org.junit.jupiter.api.Test;

/** Text that its target type cannot parse, from a query source. */
class UnparsableQueryTextIT extends ToolFixture {
  @Test
  void aRunNamesTheColumnAndVerifyReportsTheRow() {
    TestDatabase origin =
        query(
            "create table t (id int primary key, a text, v text, i text); insert into t values (1, '10.0.0.1', '{}')",
            "create extension hstore; create domain lan as inet check (value << '10.0.0.0/8'); create table t (id int primary key, a lan, v hstore, i interval day)");
    pipeline.table("public.t", "id", "t").tableSetting("public.t", "mode", "full_refresh");
    tool("run").assertDone();

    origin.execute("update t set v = 'secret'");
    FinishedCommand run = tool("run");
    run.assertEnded(1, "public.t, column v (public.hstore)");
    assertThat(run.output()).doesNotContain("secret");
    tool("verify").assertEnded(3);

    origin.execute("update t set v = 'a=>b', i = 'secret'");
    tool("run").assertEnded(1, "public.t, column i (interval day)");

    origin.execute("update t set a = '11.0.0.1', i = null");
    tool("run").assertEnded(1, "public.t, column a (public.lan)");
  }
}
