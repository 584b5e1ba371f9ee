package espelho.pipeline.source.query;

import espelho.config.PipelineSettings;
import espelho.flink.compat.EmbeddedFlink;
import espelho.flink.host.FlinkHost;
import espelho.job.FlinkSettings;
import espelho.query.job.ExtractionHost;
import espelho.query.job.ExtractionJob;
import espelho.query.job.Extractor;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/**
 * Submits a query source's jobs to the cluster that started this program, or else to one embedded
 * Flink that they all share.
 */
public final class QueryJobSubmitter implements ExtractionHost {
  /** An embedded Flink keeps a record of every job, so it is replaced after this many. */
  private static final int JOBS_PER_EMBEDDED_FLINK = 1_000;

  private final FlinkHost host;
  private final int readers;
  private final EmbeddedFlink embedded;
  private int jobs;

  /** The embedded Flink is not started until the first job. */
  public QueryJobSubmitter(FlinkHost host, PipelineSettings pipeline) {
    this.host = host;
    // One of the target's connections is kept for holding the locks and merging.
    int free = pipeline.postgres().maxConnections() - 1;
    readers = Math.max(1, Math.min(FlinkSettings.parallelism(pipeline, host.settings()), free));
    embedded = new EmbeddedFlink(readers);
  }

  public Extractor extractor() {
    return new ExtractionJob(this, readers);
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
    if (++jobs % JOBS_PER_EMBEDDED_FLINK == 0) {
      close();
    }
    return embedded.submit(env());
  }

  @Override
  public void close() {
    embedded.close();
  }
}
