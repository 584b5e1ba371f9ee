package espelho.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import espelho.lab.PortAllocator;
import espelho.lab.ProjectPaths;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The web UI's Submit page, through the REST API that it calls. {@code main} runs in the
 * JobManager.
 */
class WebSubmissionIT extends SessionClusterFixture {

  private static String jar;

  @BeforeAll
  static void upload() throws IOException {
    jar = SharedSessionCluster.rest().upload(ProjectPaths.jar());
  }

  @AfterEach
  void theJobManagerLives() {
    assertThat(cluster.jobManager().isAlive()).isTrue();
  }

  @Test
  void aGoodFileIsPlannedWithoutAChangeAndThenRuns() {
    ClusterPipeline scene = scene(ItemSource.Kind.SQL_SERVER);
    String file = scene.pipeline().write();
    List<String> jobs = rest.jobs();

    assertThat(rest.callJar(jar, "plan", "run", file).toString())
        .contains("SQL Server database shop", "to database " + scene.target().name());
    assertThat(rest.jobs()).isEqualTo(jobs);
    assertThat(scene.state()).doesNotExist();
    assertThat(scene.timesEmptied()).isZero();

    rest.awaitRunning(rest.callJar(jar, "run", "run", file).path("jobid").asText());
    scene.assertFollows();
  }

  @ParameterizedTest
  @ValueSource(strings = {"plan", "run"})
  void aRefusalIsTheAnswer(String action) throws IOException {
    String bad = Files.writeString(folder.resolve("bad.yaml"), "name: bad\nsorce: {}\n").toString();
    ClusterPipeline scene = scene(ItemSource.Kind.SQL_SERVER);
    String unreachable = scene.pipeline().target("port", PortAllocator.free()).write();

    assertAnswers(action, "As program arguments, give: run FILE");
    assertAnswers(action, "Missing required parameter", "run");
    assertAnswers(action, "sorce", "run", bad);
    // Only application mode waits for a server.
    assertAnswers(action, "Nothing was changed", "run", unreachable);
  }

  @Test
  void showPlanCarriesOutNoOtherCommand() {
    String file = scene(ItemSource.Kind.SQL_SERVER).pipeline().write();
    assertAnswers("plan", "Only run has a job to plan", "verify", file, "--repair");
    assertAnswers("plan", "Only run has a job to plan", "--help");
  }

  @Test
  void aRunThatWouldHaveToWaitSubmitsNothing() {
    String file = scene(ItemSource.Kind.SQL_SERVER).pipeline().write();
    List<String> jobs = rest.jobs();
    assertAnswers("run", "Use flink run", "run", file, "--until-caught-up");
    assertThat(rest.jobs()).isEqualTo(jobs);
  }

  private void assertAnswers(String action, String message, String... arguments) {
    assertThatThrownBy(() -> rest.callJar(jar, action, arguments))
        .isInstanceOf(UncheckedIOException.class)
        .hasMessageContaining(message);
  }
}
