package espelho.flink.compat;

import static java.util.Objects.requireNonNull;

import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.HeartbeatManagerOptions;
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
import org.apache.flink.runtime.jobgraph.JobVertexID;
import org.apache.flink.runtime.jobgraph.SavepointRestoreSettings;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.runtime.minicluster.MiniClusterJobClient;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.jspecify.annotations.Nullable;

/**
 * A Flink MiniCluster inside this process, listening on loopback only. It starts with the first job
 * submitted, and takes that job's configuration.
 */
public final class EmbeddedFlink implements AutoCloseable {

  /** A failure that Flink is recovering from. */
  public record Restart(long atMillis, Throwable cause) {}

  private static final String LOOPBACK = "127.0.0.1";
  private static final String WEB_PORTS = "8081-8180";

  private final int minSlots;
  private @Nullable MiniCluster cluster;
  private @Nullable JobVertexID lastVertex;

  /** The cluster gets {@code minSlots} task slots, or more if its first job needs them. */
  public EmbeddedFlink(int minSlots) {
    this.minSlots = minSlots;
  }

  /** Submits the job added to {@code env}. A failure closes the cluster if this call started it. */
  public JobClient submit(StreamExecutionEnvironment env) throws Exception {
    Configuration given = (Configuration) env.getConfiguration();
    JobGraph graph = env.getStreamGraph().getJobGraph();
    graph.setSavepointRestoreSettings(SavepointRestoreSettings.fromConfiguration(given));
    graph.getVerticesSortedTopologicallyFromSources().stream()
        .filter(vertex -> !vertex.getOperatorCoordinators().isEmpty())
        .forEach(vertex -> lastVertex = vertex.getID());
    if (cluster == null) {
      cluster = startWith(graph, given);
    } else {
      cluster.submitJob(graph).get();
    }
    return new MiniClusterJobClient(
        graph.getJobID(),
        cluster,
        EmbeddedFlink.class.getClassLoader(),
        MiniClusterJobClient.JobFinalizationBehavior.NOTHING);
  }

  private MiniCluster startWith(JobGraph firstJob, Configuration given) throws Exception {
    int slots = Math.max(minSlots, firstJob.getMaximumParallelism());
    MiniCluster started =
        new MiniCluster(
            new MiniClusterConfiguration.Builder()
                .setConfiguration(settings(given, slots))
                .setNumSlotsPerTaskManager(slots)
                .setCommonBindAddress(LOOPBACK)
                .build());
    try {
      started.start();
      started.submitJob(firstJob).get();
      return started;
    } catch (Exception e) {
      started.close();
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
    // Flink's default is one directory for all users, which only the first of them may write.
    settings.set(
        WebOptions.UPLOAD_DIR,
        Path.of(System.getProperty("java.io.tmpdir"), "espelho-" + System.getProperty("user.name"))
            .toString());
    settings.set(MetricOptions.METRIC_FETCHER_UPDATE_INTERVAL, Duration.ofMillis(250));
    // Accumulators reach the web UI with the heartbeats.
    settings.set(HeartbeatManagerOptions.HEARTBEAT_INTERVAL, Duration.ofSeconds(2));
    // The shuffle needs a few 32 KiB buffers for each pair of subtasks.
    MemorySize network = MemorySize.ofMebiBytes(32 + parallelism * (parallelism + 16L) / 8);
    settings.set(TaskManagerOptions.NETWORK_MEMORY_MIN, network);
    settings.set(TaskManagerOptions.NETWORK_MEMORY_MAX, network);
    settings.addAll(given);
    return settings;
  }

  /**
   * The web UI's Accumulators tab for the latest job's last task with a coordinator: its committer.
   */
  public String accumulatorsPage(JobID job) {
    return restAddress() + "/#/job/running/" + job + "/overview/" + lastVertex + "/accumulators";
  }

  public URI restAddress() {
    return requireNonNull(cluster).getRestAddress().join();
  }

  /** Empty if the job has never failed, or is not going to restart. */
  public Optional<Restart> lastRestart(JobID job) {
    AccessExecutionGraph graph = requireNonNull(cluster).getExecutionGraph(job).join();
    ErrorInfo failure = graph.getFailureInfo();
    JobStatus state = graph.getState();
    return failure == null || state.isTerminalState() || state == JobStatus.FAILING
        ? Optional.empty()
        : Optional.of(new Restart(failure.getTimestamp(), failure.getException()));
  }

  /** Shuts the cluster down. A later submission starts a new one. */
  @Override
  public void close() {
    if (cluster != null) {
      cluster.closeAsync().join();
      cluster = null;
    }
  }
}
