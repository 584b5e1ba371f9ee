package espelho.ops;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.e2e.FinishedCommand;
import espelho.e2e.RunningCommand;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What ends the warnings that a table may lack rows or values. SQL Server is the stand-in. */
class DoubtfulTablesIT extends ToolFixture {
  @Test
  void onlyACleanVerifyEndsThemAndItExcusesNothingLater() {
    items(5);
    RunningCommand.catchUp(pipeline.tableSetting("dbo.item", "exclude_columns", List.of("QTY")))
        .assertDone();
    target.execute("truncate item");
    RunningCommand.catchUp(pipeline.tableSetting("dbo.item", "exclude_columns", List.of()))
        .assertDone("truncated", "values of qty");

    tool("verify").assertEnded(3);
    tool("status").assertDone("truncated", "values of qty");
    tool("verify", "--repair").assertDone();
    assertNoDoubt(tool("status"));
    assertNoDoubt(RunningCommand.catchUp(pipeline));
    assertNoDoubt(tool("check"));

    target.execute("truncate item");
    tool("status").assertDone("truncated");
  }

  @Test
  void aBackfillEndsTheWarningAboutItsColumn() {
    items(5);
    target.execute("alter table item owner to $ROLE");
    pipeline.set("schema_changes", "add_columns").set("checkpoint_interval", "1 s");
    RunningCommand.catchUp(pipeline.tableSetting("dbo.item", "exclude_columns", List.of("QTY")))
        .assertDone();

    try (RunningCommand run =
        RunningCommand.start(
            "run", pipeline.tableSetting("dbo.item", "exclude_columns", List.of()).write())) {
      run.awaitOutput("values of qty");
      run.awaitThat(
          () -> assertThat(target.rows("select sum(qty) from item")).containsExactly("15"));
      run.awaitThat(() -> assertNoDoubt(tool("status")));
    }
  }

  @Test
  void aVerifyDoesNotSpeakForADumpFromBeforeItsRepair() {
    items(5);
    target.execute("create schema espelho authorization $ROLE");
    RunningCommand.catchUp(pipeline.tableSetting("dbo.item", "exclude_columns", List.of("QTY")))
        .assertDone();
    RunningCommand.catchUp(pipeline.tableSetting("dbo.item", "exclude_columns", List.of()))
        .assertDone();
    target.dump(folder.resolve("dump.sql"));
    tool("verify", "--repair").assertDone();

    target.restore(folder.resolve("dump.sql"), target.server());

    tool("status").assertDone("values of qty");
  }

  private static void assertNoDoubt(FinishedCommand outcome) {
    assertThat(outcome.assertDone().output())
        .doesNotContain("truncated")
        .doesNotContainIgnoringCase("qty");
  }
}
