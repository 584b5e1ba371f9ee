package espelho.ops;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.e2e.RunningCommand;
import espelho.lab.sqlserver.engine.Table;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A restored dump catches up from SQL Server, which is the stand-in, in the modes that keep rows.
 */
class RestoredModesIT extends ToolFixture {
  @ParameterizedTest
  @ValueSource(strings = {"soft_delete", "history"})
  void theTableEndsAsItWasBeforeTheRestore(String mode) {
    Table item = items(2);
    capture("grant create on schema public to $ROLE; create schema espelho authorization $ROLE");
    pipeline.table(item, "item").tableSetting("dbo.item", "mode", mode);
    tool("init", "--create-tables").assertDone();
    RunningCommand.catchUp(pipeline).assertDone();
    item.insert(3, "before the dump", 0);
    RunningCommand.catchUp(pipeline).assertDone();
    Path dump = folder.resolve("dump.sql");
    target.dump(dump);
    item.insert(4, "after the dump", 0);
    item.delete(1);
    RunningCommand.catchUp(pipeline).assertDone();
    List<String> whole = rows();

    target.restore(dump, target.server());
    assertThat(rows()).hasSize(3).isNotEqualTo(whole);
    RunningCommand.catchUp(pipeline).assertDone("catches up");

    assertThat(rows()).isEqualTo(whole);
  }

  /** Without the time of a soft delete, which may be the target's own. */
  private List<String> rows() {
    return target.rows("select to_jsonb(item) - 'deleted_at' from item order by 1");
  }
}
