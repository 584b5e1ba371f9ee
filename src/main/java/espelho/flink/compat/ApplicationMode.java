package espelho.flink.compat;

import org.apache.flink.api.common.ExecutionConfig;
import org.apache.flink.api.common.JobID;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.jobgraph.SavepointRestoreSettings;
import org.apache.flink.streaming.api.environment.CheckpointConfig;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.jspecify.annotations.Nullable;

/** Detects that the JobManager which runs this program has recovered the job. */
public final class ApplicationMode {

  private ApplicationMode() {}

  /**
   * Flink has no call for this, so a probe is submitted. A JobManager that has recovered the job
   * answers any submission with that job. Any other asks for the job graph, and the probe throws.
   */
  public static boolean hasRecoveredJob() {
    try {
      // A new environment, since each allows only one submission.
      StreamExecutionEnvironment.getExecutionEnvironment().executeAsync(new RecoveryProbe());
      return true;
    } catch (Exception notRecovered) {
      return false;
    }
  }

  private static final class RecoveryProbe extends StreamGraph {
    RecoveryProbe() {
      super(
          new Configuration(),
          new ExecutionConfig(),
          new CheckpointConfig(),
          SavepointRestoreSettings.none());
    }

    @Override
    public JobGraph getJobGraph(ClassLoader loader, @Nullable JobID job) {
      throw new UnsupportedOperationException();
    }
  }
}
