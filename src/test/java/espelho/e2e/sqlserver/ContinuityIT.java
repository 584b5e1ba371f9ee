package espelho.e2e.sqlserver;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.e2e.RunningCommand;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What happens to the source between runs, and to its capture. */
class ContinuityIT extends ScenarioFixture {
  private TestTableDefinition parts;

  @BeforeEach
  void loadTwoParts() {
    parts =
        mirror(
            TestTableDefinition.of("dbo.Parts", "Id", "Id: int", "Name: varchar(9)"),
            "parts",
            "id int primary key, name text");
    commit(parts.insert(1, "bolt"), parts.insert(2, "nut"));
    RunningCommand.catchUp(pipeline).assertDone();
    assertRows("parts", "1|bolt", "2|nut");
  }

  @Test
  void changesMadeWhileStoppedArriveUnlessCleanupTookThemAndThenOnlyALoadHelps() {
    replica.execute("insert into parts values (99, 'by hand')");
    commit(parts.delete(1), parts.set("Name", "wingnut", 2));
    RunningCommand.catchUp(pipeline.set("parallelism", 1)).assertDone("resumes");
    assertRows("parts", "2|wingnut", "99|by hand");

    commit(parts.insert(3, "purged"));
    source.commitAndPurgeAllBefore(parts.insert(4, "kept"), "parts");
    RunningCommand.catchUp(pipeline).assertRefused("dbo.Parts", "purged", "_suffix");
    assertRows("parts", "2|wingnut", "99|by hand");

    RunningCommand.catchUp(pipeline.set("group_id_suffix", "2")).assertDone();
    assertRows("parts", "2|wingnut", "3|purged", "4|kept");
  }

  @Test
  void aSecondCaptureInstanceBringsANewColumnAndLosingTheLastOneStopsTheJob() {
    source.addColumn(parts, "Size", "int");
    commit(parts.set("Size", 6, 1), parts.insert(3, "washer"));
    replica.execute("alter table parts add size int");
    source.capture(parts, "parts_v2");
    commit(parts.set("Size", 8, 2));

    try (RunningCommand run = RunningCommand.start("run", pipeline.write())) {
      run.awaitThat(() -> assertRows("parts", "1|bolt|NULL", "2|nut|8", "3|washer|NULL"));
      assertThat(run.output()).contains("Column Size of dbo.Parts", "missed");

      source.dropCapture(parts, "parts");
      commit(parts.set("Name", "screw", 1));
      run.awaitThat(() -> assertRows("parts", "1|screw|6", "2|nut|8", "3|washer|NULL"));

      source.dropCapture(parts, "parts_v2");
      run.end().assertFailed("dbo.Parts has no capture instance");
    }
  }
}
