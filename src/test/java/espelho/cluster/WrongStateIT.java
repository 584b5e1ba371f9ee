package espelho.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.CommandResult;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import org.apache.flink.util.FileUtils;
import org.junit.jupiter.api.Test;

/** State that is lost, or is another job's, stops the job with the way out and changes nothing. */
class WrongStateIT extends SessionClusterFixture {
  private static final String START_OVER = "change group_id_suffix";
  private static final String UNNAMED = "without naming a savepoint";

  @Test
  void aSavepointThatIsNotThisReplicasOrStateThatIsGoneStopsTheJob() throws IOException {
    ClusterPipeline scene = scene(ItemSource.Kind.KAFKA);
    ClusterPipeline other = scene(ItemSource.Kind.KAFKA);
    other.pipeline().set("name", scene.name());
    String job = SharedSessionCluster.start(scene);
    String otherJob = SharedSessionCluster.start(other);
    scene.assertFollows();
    other.assertFollows();
    String own = rest.stop(job);
    String namesakes = rest.stop(otherJob);
    List<String> rows = scene.rows();
    scene.source().change();

    assertRefused(
        SharedSessionCluster.restore(scene, folder + "/absent"), "does not exist", UNNAMED);
    Files.writeString(folder.resolve("_metadata"), "not a savepoint");
    assertRefused(
        SharedSessionCluster.restore(scene, folder.toString()), "cannot be read", UNNAMED);
    other.pipeline().set("name", "renamed");
    assertRefused(
        SharedSessionCluster.restore(other, own), "is of pipeline " + scene.name(), UNNAMED);
    assertStops(
        SharedSessionCluster.restore(scene, namesakes), "belongs to another replica", UNNAMED);

    scene.pipeline().set("state_dir", folder.resolve("elsewhere").toString());
    assertStops(SharedSessionCluster.restore(scene, own), "state_dir has no record", START_OVER);

    scene.pipeline().set("state_dir", scene.pipeline().stateDir().toString());
    FileUtils.deleteDirectory(new File(own.substring("file:".length())));
    assertRefused(
        cluster.submit(Map.of(), "run", scene.pipeline().write()),
        "no checkpoint or savepoint",
        START_OVER);

    assertThat(scene.rows()).isEqualTo(rows);
    assertThat(List.of(scene, other)).allMatch(each -> each.timesEmptied() == 1);
  }

  private void assertStops(CommandResult submission, String... saying) {
    String job = submission.jobId();
    assertThat(rest.awaitEnd(job)).isEqualTo("FAILED");
    assertThat(rest.failures(job)).singleElement().asString().contains(saying);
  }
}
