package espelho.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.CommandResult;
import espelho.lab.PortAllocator;
import espelho.lab.ProjectPaths;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Flink's own command line, and the scripts around it. */
@Timeout(value = 180, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class CommandLineIT extends SessionClusterFixture {

  @Test
  void theScriptsUpgradeAPipelineAndADrainedJobResumes() {
    ClusterPipeline scene = scene(ItemSource.Kind.SQL_SERVER);
    String first = SharedSessionCluster.start(scene);
    scene.assertFollows();

    CommandResult upgrade = script("upgrade", scene.pipeline().set("parallelism", 1).write());
    assertThat(upgrade.savepoint()).startsWith("file:" + scene.state().resolve("savepoints"));
    assertThat(rest.awaitEnd(first)).isEqualTo("FINISHED");
    String second = SharedSessionCluster.running(upgrade);
    scene.assertFollows();

    scene.source().change();
    cluster.flink("stop", "--drain", second).orThrow();
    rest.awaitEnd(second);
    SharedSessionCluster.start(scene);
    scene.assertFollows();
    assertThat(scene.timesEmptied()).isEqualTo(1);
  }

  @Test
  void flinkRunEndsWithEspelhosExitStatus() {
    ClusterPipeline scene = scene(ItemSource.Kind.KAFKA);
    String file = scene.pipeline().write();
    CommandResult done = cluster.run(List.of(), "run", file, "--until-caught-up");
    assertThat(done.orThrow().output()).contains("Caught up");
    assertThat(scene.rows()).isEqualTo(scene.source().rows());

    assertRefused(script("submit", file, folder + "/absent"), "does not exist");

    scene.target().execute("alter table item add check (version = 1)");
    scene.source().change();
    CommandResult failed = cluster.run(List.of(), "run", file);
    assertThat(failed.status()).as(failed.output()).isEqualTo(1);
    assertThat(failed.output()).contains("item_version_check").doesNotContain("\tat ");
  }

  @Test
  void aClusterThatDoesNotAnswerIsNamedWithoutATrace() {
    CommandResult outcome =
        cluster.submit(
            Map.of("rest.port", "" + PortAllocator.free(), "rest.retry.max-attempts", "0"),
            "run",
            scene(ItemSource.Kind.SQL_SERVER).pipeline().write());
    assertRefused(outcome, "The Flink cluster does not answer");
  }

  private CommandResult script(String name, String... arguments) {
    ProcessBuilder command = new ProcessBuilder(ProjectPaths.ROOT + "/scripts/" + name);
    command.command().addAll(List.of(arguments));
    command.environment().putAll(cluster.environment());
    return CommandResult.of(command);
  }
}
