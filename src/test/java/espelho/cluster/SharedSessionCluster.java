package espelho.cluster;

import espelho.lab.CommandResult;
import espelho.lab.flink.ClusterOptions;
import espelho.lab.flink.FlinkCluster;
import espelho.lab.flink.FlinkRestClient;
import java.util.Map;
import java.util.Set;

/** The session cluster that these tests share. It ends with the JVM. */
final class SharedSessionCluster {
  /** Caches and the driver's idle thread would hold a finished job's classes for a while. */
  private static final String LETTING_GO_AT_ONCE =
      "-XX:SoftRefLRUPolicyMSPerMB=0 -Dpgjdbc.config.cleanup.thread.ttl=200";

  private static FlinkCluster cluster;

  private SharedSessionCluster() {}

  static synchronized FlinkCluster cluster() {
    if (cluster == null) {
      cluster =
          FlinkCluster.session(
              ClusterOptions.DEFAULT
                  .withPrometheus()
                  .with("web.submit.enable", "true")
                  .with("taskmanager.numberOfTaskSlots", "6")
                  // Puts every job graph on disk, where it can be searched for passwords.
                  .with("blob.offload.minsize", "0")
                  .with("env.java.opts.taskmanager", LETTING_GO_AT_ONCE)
                  .with("env.java.opts.jobmanager", LETTING_GO_AT_ONCE));
    }
    return cluster;
  }

  static FlinkRestClient rest() {
    return cluster().rest();
  }

  /** Submits without naming a savepoint, and returns the job once it runs. */
  static String start(ClusterPipeline scene) {
    return running(cluster().submit(Map.of(), "run", scene.pipeline().write()));
  }

  static CommandResult restore(ClusterPipeline scene, String savepoint) {
    return cluster()
        .submit(
            Map.of("execution.state-recovery.path", savepoint), "run", scene.pipeline().write());
  }

  static String running(CommandResult submission) {
    rest().awaitRunning(submission.jobId());
    return submission.jobId();
  }

  static void cancelAll() {
    for (String job : rest().jobs()) {
      if (!Set.of("FINISHED", "CANCELED", "FAILED").contains(rest().state(job))) {
        rest().cancel(job);
      }
    }
  }
}
