package espelho.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.e2e.RunningCommand;
import espelho.lab.CapturedLog;
import espelho.lab.pipeline.PipelineYaml;
import espelho.lab.postgres.PostgresServer;
import espelho.lab.postgres.TestDatabase;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A job that lists a real primary and its standby, under an embedded Flink. */
class FailoverIT {
  @AutoClose private final PostgresServer primary = PostgresServer.start();
  @AutoClose private ClusterPipeline scene;
  @AutoClose private PostgresCopies copies;

  @BeforeEach
  void start(@TempDir Path folder) {
    scene = ClusterPipeline.on(primary, ItemSource.Kind.SQL_SERVER, folder);
    copies = new PostgresCopies(scene.target());
  }

  @Test
  void aRunningJobFollowsAPromotionAndResumesFromAnyOrderOfHosts() {
    RunningCommand.catchUp(scene.pipeline()).assertDone();
    TestDatabase standby = copies.standby();

    try (RunningCommand job = RunningCommand.start("run", on(standby, scene.target()).write())) {
      assertFollows(job, standby);
      // A clean shutdown first sends its standbys all that it has.
      primary.stop();
      scene.source().change();
      standby.rows("select pg_promote()");
      assertFollows(job, standby);
      job.stop().assertDone("resumes");
    }

    scene.source().change();
    RunningCommand.catchUp(on(scene.target(), standby)).assertDone("resumes");
    assertThat(rows(standby)).isEqualTo(scene.source().rows());
    assertThat(standby.rows("table emptied")).hasSize(1);
  }

  @Test
  void withTheRecordAStandbyThatWasBehindStopsTheJobAndTheNextRunCatchesUp() {
    scene.target().execute("create schema espelho authorization $ROLE");

    TestDatabase behind = failOverToAStandbyThatIsBehind("The target lacks commits");

    RunningCommand.catchUp(scene.pipeline()).assertDone("catches up");
    assertThat(rows(behind)).isEqualTo(scene.source().rows());
    assertThat(behind.rows("table emptied")).hasSize(1);
  }

  @Test
  void withoutTheRecordItsRefusalOutlastsAnyChangeToTheList() {
    TestDatabase behind = failOverToAStandbyThatIsBehind("The target may lack commits");
    // After this, only the stored refusal shows that it was behind.
    for (int segment = 0; segment < 4; segment++) {
      behind.execute("create table busy_" + segment + " (); select pg_switch_wal()");
    }
    behind.server().restart();

    RunningCommand.catchUp(on(behind, scene.target())).assertRefused("may lack commits");
    RunningCommand.catchUp(scene.pipeline().to(behind)).assertRefused("may lack commits");

    behind.server().stop();
    primary.restart();
    RunningCommand.catchUp(on(behind, scene.target())).assertDone("resumes");
  }

  @Test
  void aRunningJobThatReconnectsToTwoPrimariesWritesToNeither() {
    RunningCommand.catchUp(scene.pipeline()).assertDone();
    TestDatabase standby = copies.standby();
    try (CapturedLog log = new CapturedLog("espelho.flink.operator");
        RunningCommand job = RunningCommand.start("run", on(scene.target(), standby).write())) {
      assertFollows(job, standby);
      List<String> before = rows(standby);

      standby.rows("select pg_promote()");
      primary.restart();
      scene.source().change();

      job.awaitThat(() -> assertThat(log.text()).contains("are both primaries"));
      assertThat(List.of(rows(standby), rows(scene.target()))).containsOnly(before);
    }
  }

  private TestDatabase failOverToAStandbyThatIsBehind(String reason) {
    RunningCommand.catchUp(scene.pipeline()).assertDone();
    TestDatabase behind = copies.standby();
    behind.server().stop();
    try (RunningCommand job = RunningCommand.start("run", on(scene.target(), behind).write())) {
      assertFollows(job, scene.target());
      // Without the record, only commits that the marker has seen through count as lost.
      assertFollows(job, scene.target());
      primary.crash();
      behind.server().restart();
      behind.rows("select pg_promote()");
      List<String> before = rows(behind);
      scene.source().change();

      job.end().assertFailed(reason);
      assertThat(rows(behind)).isEqualTo(before);
    }
    return behind;
  }

  private void assertFollows(RunningCommand job, TestDatabase database) {
    scene.source().change();
    job.awaitThat(() -> assertThat(rows(database)).isEqualTo(scene.source().rows()));
  }

  private PipelineYaml on(TestDatabase... hosts) {
    return scene
        .pipeline()
        .target("host", Stream.of(hosts).map(it -> PostgresServer.HOST + ":" + it.port()).toList());
  }

  private static List<String> rows(TestDatabase database) {
    return database.rows("select id, version from item order by id");
  }
}
