package espelho.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.CommandResult;
import espelho.lab.flink.FlinkProcess;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** A session cluster loads the jar afresh for each job, and must be able to let it go. */
class ClassLoadersIT extends SessionClusterFixture {

  /**
   * Kafka's SASL provider keeps the first job's copy. Java 17's method handles for records keep
   * those of the last jobs that used them (JDK-8078641).
   */
  private static final int KEPT_BY_THE_JVM = 3;

  @Test
  void theClassesOfEndedJobsDoNotPileUp() {
    List<ClusterPipeline> scenes = Stream.of(ItemSource.Kind.values()).map(this::scene).toList();
    scenes.get(ItemSource.Kind.SQL_SERVER.ordinal()).withQueriedRate();
    FlinkProcess taskManager = cluster.taskManagers().get(0);
    // So many that a leak of either source's jobs alone would show.
    for (int round = 0; round <= KEPT_BY_THE_JVM; round++) {
      scenes.forEach(SharedSessionCluster::start);
      scenes.forEach(ClusterPipeline::assertFollows);
      assertThat(jobLoaders(taskManager)).isGreaterThanOrEqualTo(scenes.size());
      SharedSessionCluster.cancelAll();
    }

    for (FlinkProcess process : List.of(taskManager, cluster.jobManager())) {
      ClusterPipeline.eventually(
          () -> assertThat(jobLoaders(process)).isLessThanOrEqualTo(KEPT_BY_THE_JVM));
    }
  }

  /** A class histogram begins with a full collection. */
  private static int jobLoaders(FlinkProcess process) {
    String jcmd = Path.of(System.getProperty("java.home"), "bin", "jcmd").toString();
    return CommandResult.of(new ProcessBuilder(jcmd, "" + process.pid(), "GC.class_histogram"))
        .orThrow()
        .output()
        .lines()
        .filter(line -> line.endsWith("org.apache.flink.util.ChildFirstClassLoader"))
        .mapToInt(line -> Integer.parseInt(line.strip().split("\\s+")[1]))
        .sum();
  }
}
