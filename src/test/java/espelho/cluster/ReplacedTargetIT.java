package espelho.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.e2e.RunningCommand;
import espelho.lab.pipeline.PipelineYaml;
import espelho.lab.postgres.PostgresServer;
import espelho.lab.postgres.TestDatabase;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Real backups and standbys take the target's place, under an embedded Flink. */
class ReplacedTargetIT {
  private static final String[] LACKS_COMMITS = {
    "The target may lack commits", "change group_id_suffix", "--trust-target"
  };

  @TempDir Path folder;

  @Test
  void aCopyThatLacksCommitsIsRefusedAndOneThatHasThemAllCarriesOn() throws IOException {
    try (PostgresServer primary = PostgresServer.start();
        ClusterPipeline scene = ClusterPipeline.on(primary, ItemSource.Kind.SQL_SERVER, folder);
        PostgresCopies copies = new PostgresCopies(scene.target())) {
      PipelineYaml pipeline = scene.pipeline();
      RunningCommand.catchUp(pipeline).assertDone();
      TestDatabase backup = copies.restored();
      TestDatabase behind = copies.standby();
      behind.server().stop();
      TestDatabase current = copies.standby();
      scene.source().change();
      RunningCommand.catchUp(pipeline).assertDone();
      ClusterPipeline.eventually(() -> assertThat(rows(current)).isEqualTo(scene.source().rows()));
      // A clean shutdown first sends its standbys all that it has.
      primary.stop();

      RunningCommand.catchUp(pipeline.to(backup)).assertRefused(LACKS_COMMITS);
      for (int segment = 0; segment < 8; segment++) {
        backup.execute("create table busy_" + segment + " (); select pg_switch_wal()");
      }
      RunningCommand.catchUp(pipeline).assertRefused(LACKS_COMMITS);

      behind.server().restart();
      behind.rows("select pg_promote()");
      for (int segment = 0; segment < 4; segment++) {
        behind.execute("create table busy_" + segment + " (); select pg_switch_wal()");
      }
      RunningCommand.catchUp(pipeline.to(behind)).assertRefused(LACKS_COMMITS);

      current.rows("select pg_promote()");
      scene.source().change();
      RunningCommand.catchUp(pipeline.to(current)).assertDone("resumes");
      assertThat(rows(current)).isEqualTo(scene.source().rows());
      assertThat(current.rows("table emptied")).hasSize(1);
    }
  }

  @Test
  void withTheCommitRecordAStandbyThatWasBehindCatchesUpWithoutALoad() throws IOException {
    try (PostgresServer primary = PostgresServer.start();
        ClusterPipeline scene = ClusterPipeline.on(primary, ItemSource.Kind.SQL_SERVER, folder);
        PostgresCopies copies = new PostgresCopies(scene.target())) {
      scene.target().execute("create schema espelho authorization $ROLE");
      RunningCommand.catchUp(scene.pipeline()).assertDone();
      TestDatabase behind = copies.standby();
      behind.server().stop();
      scene.source().change();
      RunningCommand.catchUp(scene.pipeline()).assertDone();
      primary.stop();
      behind.server().restart();
      behind.rows("select pg_promote()");
      scene.source().change();

      RunningCommand.catchUp(scene.pipeline().to(behind)).assertDone("catches up");

      assertThat(rows(behind)).isEqualTo(scene.source().rows());
      assertThat(behind.rows("table emptied")).hasSize(1);
      assertThat(behind.rows("table went_back")).isEmpty();
    }
  }

  @Test
  void anotherDatabaseIsRefusedUntilTheUserVouchesForItOnce() {
    try (ClusterPipeline scene = ClusterPipeline.of(ItemSource.Kind.SQL_SERVER, folder)) {
      RunningCommand.catchUp(scene.pipeline()).assertDone();
      TestDatabase moved = PostgresServer.shared().createDatabase(ClusterPipeline.TARGET);
      moved.execute("insert into item select id, 1, 'x' from generate_series(1, 20) id");
      PipelineYaml pipeline = scene.pipeline().to(moved);
      scene.source().change();

      RunningCommand.catchUp(pipeline).assertRefused("is not the database", "--trust-target");
      RunningCommand.start("run", pipeline.write(), "--until-caught-up", "--trust-target")
          .end()
          .assertDone();

      RunningCommand.start("check", pipeline.write()).end().assertDone("resumes");
      assertThat(rows(moved)).isEqualTo(scene.source().rows());
      assertThat(moved.rows("table emptied")).isEmpty();
    }
  }

  private static List<String> rows(TestDatabase database) {
    return database.rows("select id, version from item order by id");
  }
}
