package espelho.lab.soak;

import espelho.lab.flink.FlinkCluster;
import espelho.lab.pipeline.PipelineYaml;
import espelho.model.LogPositions;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;

/** The job that feeds the topic, on the same cluster as the one that reads it. */
final class PublisherJob {

  private static final String NAME = "publisher";

  private final PublishedSoakSource origin;
  private final SoakJob job;
  private Optional<LogPositions> endOfLoad = Optional.empty();

  PublisherJob(FlinkCluster cluster, Path folder, PublishedSoakSource origin) {
    this.origin = origin;
    PipelineYaml pipeline =
        new PipelineYaml(NAME, folder.resolve(NAME))
            .set("parallelism", SoakEnvironment.PARALLELISM)
            .set("checkpoint_interval", "300 ms");
    origin.describePublisher(pipeline);
    job = new SoakJob(cluster, NAME, pipeline, true);
  }

  SoakJob job() {
    return job;
  }

  FaultProxy proxy() {
    return origin.sqlServer.proxy();
  }

  /** Submits the job. If its load is still to come, that is slowed for about this long. */
  void submit(long bytesPerSecond, Duration spell) {
    job.submit();
    if (!job.isStreaming()) {
      proxy().throttle(bytesPerSecond, spell);
    }
  }

  /** Whether the reader is past the changes made during the load, which may take a row back. */
  synchronized boolean hasLoadedInto(SoakJob reader) {
    if (endOfLoad.isEmpty() && job.isStreaming()) {
      endOfLoad = origin.end();
    }
    return endOfLoad.filter(reader::hasReached).isPresent();
  }
}
