package espelho.ops;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.e2e.RunningCommand;
import espelho.lab.sqlserver.engine.Table;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** SQL Server is the stand-in. */
class TrustedTargetIT extends ToolFixture {
  @Test
  void lostCommitsAreMadeAgainThoughTheSourceAtFirstDoesNotAnswer() {
    Table item = items(1);
    target.execute("create schema espelho authorization $ROLE");
    RunningCommand.catchUp(pipeline).assertDone();
    Path dump = folder.resolve("dump.sql");
    target.dump(dump);
    item.insert(2, "after the dump", 0);
    RunningCommand.catchUp(pipeline).assertDone();
    target.restore(dump, target.server());

    server.beforeNext("is_cdc_enabled", server::cutConnections);
    tool("run", "--until-caught-up", "--trust-target").assertDone("catches up");

    assertThat(target.rows("select id from item order by id")).containsExactly("1", "2");
  }
}
