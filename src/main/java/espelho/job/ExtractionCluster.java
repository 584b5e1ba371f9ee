package espelho.job;

import espelho.config.PipelineSettings;
import espelho.flink.host.EmbeddedFlink;
import espelho.flink.host.FlinkHost;
import espelho.flink.host.FlinkSettings;
import espelho.query.job.ExtractionHost;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterJobClient;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.jspecify.annotations.Nullable;

/**
 * Runs a query source's jobs on the cluster that started this program, or all on one embedded
 * Flink.
 */
public final class ExtractionCluster implements ExtractionHost {
  /** An embedded Flink remembers every job that it has run, so in time it is replaced. */
  private static final int JOBS_PER_EMBEDDED_FLINK = 1_000;

  private final FlinkHost host;
  private final int readers;
  private @Nullable MiniCluster embedded;
  private int jobs;

  /** Nothing starts before the first job. */
  public ExtractionCluster(FlinkHost host, PipelineSettings pipeline) {
    this.host = host;
    // One connection holds the locks and publishes.
    readers =
        Math.max(
            1,
            Math.min(
                FlinkSettings.parallelism(pipeline, host.settings()),
                pipeline.target().maxConnections() - 1));
  }

  /** The parallelism of its jobs. */
  public int readers() {
    return readers;
  }

  @Override
  public StreamExecutionEnvironment env() {
    return host.env();
  }

  @Override
  public JobClient submit() throws Exception {
    if (!host.isEmbedded()) {
      return env().executeAsync();
    }
    JobGraph graph = env().getStreamGraph().getJobGraph();
    if (++jobs % JOBS_PER_EMBEDDED_FLINK == 0) {
      close();
    }
    if (embedded == null) {
      embedded = EmbeddedFlink.start((Configuration) host.settings(), readers);
    }
    embedded.submitJob(graph).get();
    return new MiniClusterJobClient(
        graph.getJobID(),
        embedded,
        ExtractionCluster.class.getClassLoader(),
        MiniClusterJobClient.JobFinalizationBehavior.NOTHING);
  }

  @Override
  public void close() {
    if (embedded != null) {
      embedded.closeAsync().join();
      embedded = null;
    }
  }
}
