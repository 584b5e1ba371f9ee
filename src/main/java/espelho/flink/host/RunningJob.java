package espelho.flink.host;

import espelho.flink.compat.EmbeddedFlink;
import java.util.Optional;
import org.apache.flink.core.execution.JobClient;
import org.jspecify.annotations.Nullable;

/**
 * A submitted job. Closing this shuts down an embedded Flink, and leaves a cluster's job running.
 *
 * @param embedded null on a cluster, whose own web UI and logs report the job's restarts
 */
public record RunningJob(JobClient client, @Nullable EmbeddedFlink embedded)
    implements AutoCloseable {

  /** The page of the embedded Flink's web UI that shows each table's state. */
  public Optional<String> webUi() {
    return Optional.ofNullable(embedded).map(flink -> flink.accumulatorsPage(client.getJobID()));
  }

  /** The failure that the embedded Flink last restarted the job for. */
  public Optional<EmbeddedFlink.Restart> lastRestart() {
    return Optional.ofNullable(embedded).flatMap(flink -> flink.lastRestart(client.getJobID()));
  }

  @Override
  public void close() {
    if (embedded != null) {
      embedded.close();
    }
  }
}
