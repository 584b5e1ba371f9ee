package espelho.flink.host;

import java.util.Optional;
import org.apache.flink.core.execution.JobClient;

/** A submitted job. Closing this ends an embedded Flink, and leaves a cluster's job running. */
public sealed interface RunningJob extends AutoCloseable
    permits RunningJob.OnCluster, EmbeddedFlink {

  JobClient client();

  /** Where to watch it, if this process knows. */
  Optional<String> webUi();

  /** Why it last restarted, if it has and this process can tell. */
  Optional<Restart> lastRestart();

  @Override
  void close();

  /** A failure that Flink is recovering from. */
  record Restart(long atMillis, Throwable cause) {}

  /** A job on a cluster, whose own web UI and logs tell of its restarts. */
  record OnCluster(JobClient client) implements RunningJob {
    @Override
    public Optional<String> webUi() {
      return Optional.empty();
    }

    @Override
    public Optional<Restart> lastRestart() {
      return Optional.empty();
    }

    @Override
    public void close() {}
  }
}
