package espelho.flink.host;

import espelho.flink.compat.SameOriginFilter;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.JobManagerOptions;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.configuration.MetricOptions;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.configuration.WebOptions;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.runtime.executiongraph.AccessExecutionGraph;
import org.apache.flink.runtime.executiongraph.ErrorInfo;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.jobgraph.SavepointRestoreSettings;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.runtime.minicluster.MiniClusterJobClient;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** One job on a Flink inside this process, which listens on loopback alone. */
public final class EmbeddedFlink implements RunningJob {

  private static final String LOOPBACK = "127.0.0.1";
  private static final String WEB_PORTS = "8081-8180";

  private final MiniCluster cluster;
  private final JobID job;
  private final JobClient client;

  private EmbeddedFlink(MiniCluster cluster, JobID job) {
    this.cluster = cluster;
    this.job = job;
    client =
        new MiniClusterJobClient(
            job,
            cluster,
            EmbeddedFlink.class.getClassLoader(),
            MiniClusterJobClient.JobFinalizationBehavior.NOTHING);
  }

  static EmbeddedFlink run(StreamExecutionEnvironment env) throws Exception {
    Configuration given = (Configuration) env.getConfiguration();
    JobGraph graph = env.getStreamGraph().getJobGraph();
    graph.setSavepointRestoreSettings(SavepointRestoreSettings.fromConfiguration(given));
    MiniCluster cluster = start(given, graph.getMaximumParallelism());
    try {
      cluster.submitJob(graph).get();
      return new EmbeddedFlink(cluster, graph.getJobID());
    } catch (Exception e) {
      cluster.close();
      throw e;
    }
  }

  public static MiniCluster start(Configuration given, int slots) throws Exception {
    MiniCluster cluster =
        new MiniCluster(
            new MiniClusterConfiguration.Builder()
                .setConfiguration(settings(given, slots))
                .setNumSlotsPerTaskManager(slots)
                .setCommonBindAddress(LOOPBACK)
                .build());
    try {
      cluster.start();
      return cluster;
    } catch (Exception e) {
      cluster.close();
      throw e;
    }
  }

  private static Configuration settings(Configuration given, int parallelism) {
    Configuration settings = new Configuration();
    settings.set(RestOptions.BIND_PORT, WEB_PORTS);
    settings.set(RestOptions.BIND_ADDRESS, LOOPBACK);
    settings.set(RestOptions.ADDRESS, LOOPBACK);
    settings.set(JobManagerOptions.BIND_HOST, LOOPBACK);
    settings.set(TaskManagerOptions.BIND_HOST, LOOPBACK);
    settings.set(WebOptions.SUBMIT_ENABLE, false);
    settings.set(SameOriginFilter.ENABLED, true);
    // Flink's default is one folder for all users, which only the first of them may write.
    settings.set(
        WebOptions.UPLOAD_DIR,
        Path.of(System.getProperty("java.io.tmpdir"), "espelho-" + System.getProperty("user.name"))
            .toString());
    settings.set(MetricOptions.METRIC_FETCHER_UPDATE_INTERVAL, Duration.ofMillis(250));
    // The shuffle needs a few 32 KiB buffers for each pair of subtasks.
    MemorySize network = MemorySize.ofMebiBytes(32 + parallelism * (parallelism + 16L) / 8);
    settings.set(TaskManagerOptions.NETWORK_MEMORY_MIN, network);
    settings.set(TaskManagerOptions.NETWORK_MEMORY_MAX, network);
    settings.addAll(given);
    return settings;
  }

  @Override
  public JobClient client() {
    return client;
  }

  @Override
  public Optional<String> webUi() {
    return Optional.of(cluster.getRestAddress().join() + "/#/job/running/" + job + "/overview");
  }

  @Override
  public Optional<Restart> lastRestart() {
    AccessExecutionGraph graph = cluster.getExecutionGraph(job).join();
    ErrorInfo failure = graph.getFailureInfo();
    return failure == null
            || graph.getState().isTerminalState()
            || graph.getState() == JobStatus.FAILING
        ? Optional.empty()
        : Optional.of(new Restart(failure.getTimestamp(), failure.getException()));
  }

  @Override
  public void close() {
    cluster.closeAsync().join();
  }
}
