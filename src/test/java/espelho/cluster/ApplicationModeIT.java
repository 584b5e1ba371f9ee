package espelho.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.flink.ClusterOptions;
import espelho.lab.flink.FlinkCluster;
import espelho.lab.flink.FlinkProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The jar's {@code main} runs inside the JobManager, as it does under Kubernetes. */
class ApplicationModeIT {
  @TempDir Path folder;

  @Test
  void aNewJobManagerCarriesOnWhereTheChecksWouldNowRefuse() throws IOException {
    try (ClusterPipeline scene = ClusterPipeline.of(ItemSource.Kind.SQL_SERVER, folder)) {
      String file = scene.pipeline().target("password", "${env:REPLICA_PASSWORD}").write();
      ClusterOptions options =
          ClusterOptions.DEFAULT
              .withHighAvailability()
              .withVariable("REPLICA_PASSWORD", scene.target().password());
      try (FlinkCluster cluster = FlinkCluster.application(options, "run", file)) {
        cluster.awaitTaskManagers();
        scene.assertFollows();
        String job = cluster.rest().jobs().get(0);

        Files.delete(Path.of(file));
        cluster.jobManager().restart();
        cluster.rest().awaitRunning(job);
        scene.assertFollows();

        assertThat(scene.timesEmptied()).isEqualTo(1);
        PasswordLeakCheck.assertNowhere(scene, cluster, job);
      }
    }
  }

  @Test
  void aRefusalEndsTheJobManagerAndIsInItsLog() {
    try (ClusterPipeline scene = ClusterPipeline.of(ItemSource.Kind.SQL_SERVER, folder);
        FlinkCluster cluster =
            FlinkCluster.application(
                ClusterOptions.DEFAULT.withTaskManagers(0).withHighAvailability(),
                "--fromSavepoint",
                folder + "/absent",
                "run",
                scene.pipeline().write())) {
      FlinkProcess jobManager = cluster.jobManager();
      ClusterPipeline.eventually(() -> assertThat(jobManager.isAlive()).isFalse());
      assertThat(jobManager.exitStatus()).isNotZero();
      assertThat(jobManager.log()).contains("Nothing was changed", "absent does not exist");
    }
  }
}
