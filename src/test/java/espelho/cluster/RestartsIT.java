package espelho.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.flink.CommandResult;
import espelho.lab.flink.FlinkProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Every way of stopping and starting, on a real cluster. SQL Server here is the stand-in. */
class RestartsIT extends SessionFixture {

  @ParameterizedTest
  @EnumSource
  void everyRestartEndsEqualToTheSourceAndOnlyANewSuffixEmptiesTheTable(Feed.Kind kind)
      throws IOException {
    Scene scene = scene(kind);
    String duringLoad = stopDuringTheLoad(scene);

    String job = restoreAtParallelism(scene, duringLoad, 3);
    String older = rest.savepoint(job);
    scene.assertFollows();
    job = restoreAtParallelism(scene, rest.stop(job), 1);
    rest.cancel(job);

    job = resubmitAfterACancelBeforeTheFirstCheckpoint(scene);
    rest.cancel(job);

    // Until it streams, a table may pass through states that the source never had.
    scene.target().execute("delete from went_back");
    job = restoreAtParallelism(scene, older, 2);
    assertThat(scene.target().rows("table went_back")).isEmpty();
    assertThat(scene.timesEmptied()).isEqualTo(1);
    Passwords.assertNowhere(scene, cluster, job);
    rest.cancel(job);

    restoreFromTheLoadOnceItIsOver(scene, duringLoad, kind);
    startOverDespite(scene, older);
  }

  @Test
  void aSubmissionAfterTheWholeClusterCrashedResumes() {
    List<Scene> scenes = Stream.of(Feed.Kind.values()).map(this::scene).toList();
    scenes.forEach(Session::start);
    scenes.forEach(Scene::assertFollows);
    scenes.forEach(scene -> scene.source().change());

    cluster.jobManager().restart();
    cluster.taskManagers().forEach(FlinkProcess::restart);
    cluster.awaitTaskManagers();

    assertThat(rest.jobs()).isEmpty();
    scenes.forEach(Session::start);
    scenes.forEach(Scene::assertFollows);
    assertThat(scenes).allMatch(scene -> scene.timesEmptied() == 1);
  }

  /** The table is several budgets large, and a checkpoint carries one. */
  private String stopDuringTheLoad(Scene scene) {
    scene.source().fill(2000, "x".repeat(4000));
    scene.committingOnRequest().pipeline().set("buffer_mb", 1);
    String job = Session.start(scene);
    Scene.eventually(
        () -> {
          rest.checkpoint(job);
          assertThat(scene.rows()).isNotEmpty();
        });
    String savepoint = rest.stop(job);
    assertThat(scene.rows()).hasSizeLessThan(scene.source().rows().size());
    scene.committingOften().pipeline().set("buffer_mb", null);
    return savepoint;
  }

  private String restoreAtParallelism(Scene scene, String savepoint, int parallelism) {
    scene.source().change();
    scene.pipeline().set("parallelism", parallelism);
    String job = Session.running(Session.restore(scene, savepoint));
    scene.assertFollows();
    scene.assertFollows();
    return job;
  }

  /** The second job has claimed the first one's checkpoint, which is all that the third has. */
  private String resubmitAfterACancelBeforeTheFirstCheckpoint(Scene scene) throws IOException {
    String second = Session.start(scene.committingOnRequest());
    rest.cancel(second);
    assertThat(rest.completedCheckpoints(second)).isZero();
    String third = Session.start(scene.committingOften());
    scene.assertFollows();
    try (Stream<Path> submissions = Files.list(scene.state().resolve("checkpoints"))) {
      assertThat(submissions).as("the claimed checkpoint's folder, and the new one").hasSize(2);
    }
    return third;
  }

  private void restoreFromTheLoadOnceItIsOver(Scene scene, String savepoint, Feed.Kind kind) {
    if (kind == Feed.Kind.KAFKA) {
      rest.cancel(restoreAtParallelism(scene, savepoint, 2));
    } else {
      String job = Session.restore(scene, savepoint).jobId();
      assertThat(rest.awaitEnd(job)).isEqualTo("FAILED");
      assertThat(rest.failures(job).get(0))
          .contains("taken during the initial load", "without naming a savepoint");
    }
    assertThat(scene.rows()).isEqualTo(scene.source().rows());
    assertThat(scene.target().rows("table went_back")).isEmpty();
  }

  private void startOverDespite(Scene scene, String savepoint) {
    scene.target().execute("insert into item values (-1, 1, 'not at the source')");
    scene.pipeline().set("group_id_suffix", "2");
    CommandResult submission = Session.restore(scene, savepoint);
    assertThat(submission.output()).contains("Nothing is restored from it", "empties and loads");
    String job = Session.running(submission);
    scene.assertFollows();
    rest.cancel(job);

    assertRefused(Session.restore(scene, savepoint), "taken under group_id_suffix \"1\"");
    assertThat(scene.timesEmptied()).isEqualTo(2);
  }
}
