package espelho.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.CommandResult;
import espelho.lab.flink.FlinkCluster;
import espelho.lab.flink.FlinkRestClient;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.extension.TestExecutionExceptionHandler;
import org.junit.jupiter.api.io.TempDir;

/** Gives a test its scenes, and leaves the shared cluster without jobs. */
abstract class SessionClusterFixture {
  @RegisterExtension
  static final TestExecutionExceptionHandler WITH_THE_JOBS_FAILURES =
      (context, failure) -> {
        SharedSessionCluster.rest().jobs().stream()
            .limit(1)
            .flatMap(job -> SharedSessionCluster.rest().failures(job).stream().limit(1))
            .forEach(trace -> failure.addSuppressed(new Exception("The last job's: " + trace)));
        throw failure;
      };

  final FlinkCluster cluster = SharedSessionCluster.cluster();
  final FlinkRestClient rest = cluster.rest();
  private final List<String> earlierJobs = rest.jobs();
  private final List<ClusterPipeline> scenes = new ArrayList<>();

  @TempDir Path folder;

  ClusterPipeline scene(ItemSource.Kind kind) {
    return keep(ClusterPipeline.of(kind, folder));
  }

  ClusterPipeline keep(ClusterPipeline scene) {
    scenes.add(scene);
    return scene;
  }

  @AfterEach
  void endJobsAndSources() {
    SharedSessionCluster.cancelAll();
    scenes.forEach(ClusterPipeline::close);
    // A job that restarts over and over can still reach the right rows.
    assertThat(rest.jobs())
        .filteredOn(job -> !earlierJobs.contains(job) && !rest.state(job).equals("FAILED"))
        .flatMap(rest::failures)
        .isEmpty();
  }

  static void assertRefused(CommandResult outcome, String... saying) {
    assertThat(outcome.status()).as(outcome.output()).isEqualTo(2);
    assertThat(outcome.output()).contains(saying).doesNotContain("\tat ");
  }
}
