package espelho.lab.soak;

import espelho.lab.flink.FlinkCluster;
import espelho.lab.pipeline.PipelineYaml;
import espelho.model.Positions;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;

/** The job that feeds the topic, on the same cluster as the one that reads it. */
final class Publisher {

  private static final String NAME = "publisher";

  private final PublishedOrigin origin;
  private final Job job;
  private Optional<Positions> endOfLoad = Optional.empty();

  Publisher(FlinkCluster cluster, Path folder, PublishedOrigin origin) {
    this.origin = origin;
    PipelineYaml pipeline =
        new PipelineYaml(NAME, folder.resolve(NAME))
            .set("parallelism", Rig.PARALLELISM)
            .set("checkpoint_interval", "300 ms");
    origin.describePublisher(pipeline);
    job = new Job(cluster, NAME, pipeline, true);
  }

  Job job() {
    return job;
  }

  Proxy proxy() {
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
  synchronized boolean hasLoadedInto(Job reader) {
    if (endOfLoad.isEmpty() && job.isStreaming()) {
      endOfLoad = origin.end();
    }
    return endOfLoad.filter(reader::hasReached).isPresent();
  }
}
