package espelho.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.e2e.ExtraJarsIT;
import espelho.lab.ProjectPaths;
import espelho.lab.S3Server;
import espelho.lab.flink.ClusterOptions;
import espelho.lab.flink.FlinkCluster;
import espelho.lab.postgres.PostgresServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.flink.kubernetes.operator.api.FlinkDeployment;
import org.apache.flink.kubernetes.operator.api.spec.FlinkDeploymentSpec;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/**
 * Flink in application mode, with the configuration that the S3 overlay yields and the image's
 * folders for extra jars. Only addresses differ, and ZooKeeper replaces Kubernetes for high
 * availability.
 */
@Timeout(value = 300, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class DeploymentIT {

  private final S3Server s3 = S3Server.shared();
  @TempDir Path folder;

  @Test
  void itWaitsForItsTargetRunsAndIsUpgradedThroughASavepointInS3() throws IOException {
    ClusterOptions deployment = asTheOperatorWouldConfigure();
    try (PostgresServer server = PostgresServer.start();
        ClusterPipeline scene = ClusterPipeline.on(server, ItemSource.Kind.SQL_SERVER, folder)) {
      ((SqlServerItemSource) scene.source()).logInWithTheTokenClass(scene.pipeline());
      String file =
          scene
              .pipeline()
              .set("state_dir", "s3://" + S3Server.BUCKET + "/" + UUID.randomUUID())
              .set("checkpoint_interval", "1 s")
              .write();
      server.stop();

      String savepoint;
      try (FlinkCluster cluster = FlinkCluster.application(deployment, "run", file)) {
        ClusterPipeline.eventually(
            () -> assertThat(cluster.jobManager().log()).contains("Trying again in 2 s"));
        server.restart();
        cluster.awaitTaskManagers();
        scene.assertFollows();
        savepoint = cluster.rest().stop(cluster.rest().jobs().get(0));
      }
      assertThat(savepoint).startsWith("s3://my-bucket/espelho/savepoints/savepoint-");

      try (FlinkCluster cluster =
          FlinkCluster.application(deployment, "--fromSavepoint", savepoint, "run", file)) {
        cluster.awaitTaskManagers();
        scene.assertFollows();
        assertThat(cluster.taskManagers().get(0).log())
            .contains("Its job was submitted with " + savepoint);
      }
      assertThat(scene.timesEmptied()).isEqualTo(1);
    }
  }

  private ClusterOptions asTheOperatorWouldConfigure() throws IOException {
    FlinkDeploymentSpec spec =
        KubernetesManifests.render("k8s/overlays/s3").read(FlinkDeployment.class).getSpec();
    // What operator 1.10 sets by default, and what it takes from the rest of the spec.
    Map<String, String> settings = new TreeMap<>();
    settings.put("web.cancel.enable", "false");
    settings.put("pipeline.name", "espelho");
    settings.put("execution.shutdown-on-application-finish", "false");
    settings.put("execution.submit-failed-job-on-application-error", "true");
    settings.put("parallelism.default", "" + spec.getJob().getParallelism());
    settings.put("jobmanager.memory.process.size", spec.getJobManager().getResource().getMemory());
    settings.put(
        "taskmanager.memory.process.size", spec.getTaskManager().getResource().getMemory());
    settings.putAll(spec.getFlinkConfiguration());
    settings.putAll(s3.flinkSettings());

    Map<String, String> environment = new TreeMap<>(s3.credentials());
    environment.put("FLINK_PLUGINS_DIR", S3Server.PLUGINS.toString());
    environment.put("FLINK_LIB_DIR", libBesideUsrlib().toString());
    String logging = spec.getLogConfiguration().get("log4j-console.properties");
    return ClusterOptions.exactly(settings, logging, environment).withHighAvailability();
  }

  /** Flink looks for {@code usrlib} beside {@code lib}, and the distribution is shared. */
  private Path libBesideUsrlib() throws IOException {
    Path lib = Files.createDirectories(folder.resolve("flink/lib"));
    try (Stream<Path> jars = Files.list(ProjectPaths.flinkHome().resolve("lib"))) {
      for (Path jar : jars.toList()) {
        Files.createSymbolicLink(lib.resolve(jar.getFileName()), jar);
      }
    }
    ExtraJarsIT.writeJar(Files.createDirectory(lib.resolveSibling("usrlib")).resolve("tokens.jar"));
    return lib;
  }
}
