package espelho.lab.soak;

import espelho.lab.flink.FlinkCluster;
import espelho.lab.pipeline.PipelineYaml;
import espelho.model.LogPositions;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;

/**
 * The SQL Server to Kafka job of --via-kafka. It shares a cluster with the job that reads the
 * topic.
 */
final class PublisherJob {

  private static final String NAME = "publisher";

  private final ViaKafkaSoakSource source;
  private final SoakJob job;
  private Optional<LogPositions> endOfLoad = Optional.empty();

  PublisherJob(FlinkCluster cluster, Path folder, ViaKafkaSoakSource source) {
    this.source = source;
    PipelineYaml pipeline =
        new PipelineYaml(NAME, folder.resolve(NAME))
            .set("parallelism", SoakEnvironment.PARALLELISM)
            .set("checkpoint_interval", "300 ms");
    job = new SoakJob(cluster, NAME, pipeline, true);
    source.configurePublisher(pipeline);
  }

  SoakJob job() {
    return job;
  }

  FaultProxy proxy() {
    return source.sqlServer.proxy();
  }

  /**
   * Submits the job. If it has yet to finish its load, throttles its source for the given period.
   */
  void submit(long bytesPerSecond, Duration period) {
    job.submit();
    if (!job.isStreaming()) {
      proxy().throttle(bytesPerSecond, period);
    }
  }

  /**
   * Whether the reading job has applied all that was published up to the end of the load. Changes
   * made during the load may legitimately revert a row.
   */
  synchronized boolean isLoadAppliedBy(SoakJob reader) {
    if (endOfLoad.isEmpty() && job.isStreaming()) {
      endOfLoad = source.lastOffsets();
    }
    return endOfLoad.filter(reader::hasReached).isPresent();
  }
}
