package espelho.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.e2e.FinishedCommand;
import espelho.e2e.RunningCommand;
import espelho.lab.postgres.ManagedServiceStandIn;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Whole commands on a {@link ManagedServiceStandIn}, under an embedded Flink. */
class ManagedTargetIT {
  private static final String UNDETECTED = "cannot tell whether the target";

  @TempDir Path folder;

  @Test
  void withTheCommitRecordNoWalFunctionIsNeededToNoticeLostCommits() {
    try (ClusterPipeline scene = ClusterPipeline.of(ItemSource.Kind.SQL_SERVER, folder)) {
      scene.target().execute("create schema espelho authorization $ROLE");
      scene.target().execute(ManagedServiceStandIn.AURORA);
      scene.target().execute(ManagedServiceStandIn.NO_SYSTEM_IDENTIFIER);
      assertThat(RunningCommand.catchUp(scene.pipeline()).assertDone().output())
          .doesNotContain(UNDETECTED);
      Path dump = folder.resolve("dump.sql");
      scene.target().dump(dump);
      scene.source().change();
      RunningCommand.catchUp(scene.pipeline()).assertDone("resumes");

      scene.target().restore(dump, scene.target().server());
      scene.target().execute(ManagedServiceStandIn.AURORA);

      RunningCommand.catchUp(scene.pipeline()).assertDone("catches up");
      assertThat(scene.rows()).isEqualTo(scene.source().rows());
      assertThat(scene.timesEmptied()).isOne();
    }
  }

  @Test
  void withoutTheRecordTheJobRunsAndEveryCommandWarns() {
    try (ClusterPipeline scene = ClusterPipeline.of(ItemSource.Kind.SQL_SERVER, folder)) {
      RunningCommand.catchUp(scene.pipeline()).assertDone();
      scene.target().execute(ManagedServiceStandIn.AURORA);
      scene.target().execute(ManagedServiceStandIn.NO_SYSTEM_IDENTIFIER);
      scene.source().change();

      RunningCommand.catchUp(scene.pipeline())
          .assertDone("resumes", UNDETECTED, "CREATE SCHEMA", "no longer reports");
      assertThat(scene.rows()).isEqualTo(scene.source().rows());
      command("check", scene).assertDone("resumes", UNDETECTED);
      command("status", scene).assertDone(UNDETECTED);

      scene.target().execute("grant execute on function pg_control_system() to public");
      command("check", scene).assertDone("resumes", "no longer reports, or did not report");
    }
  }

  @Test
  void withoutTheRecordAWithheldIdentifierAloneIsWarnedOf() {
    try (ClusterPipeline scene = ClusterPipeline.of(ItemSource.Kind.SQL_SERVER, folder)) {
      scene.target().execute(ManagedServiceStandIn.NO_SYSTEM_IDENTIFIER);
      command("check", scene).assertDone(UNDETECTED, "system identifier");
    }
  }

  private static FinishedCommand command(String name, ClusterPipeline scene) {
    return RunningCommand.start(name, scene.pipeline().write()).end();
  }
}
