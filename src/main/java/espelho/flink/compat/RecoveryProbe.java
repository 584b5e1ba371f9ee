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

/**
 * Asks a JobManager in application mode whether it has recovered the job, for which Flink has no
 * call. One that has answers any submission with that job, unread; one that has not asks for the
 * job graph, and this one has none to give.
 */
public final class RecoveryProbe extends StreamGraph {

  private RecoveryProbe() {
    super(
        new Configuration(),
        new ExecutionConfig(),
        new CheckpointConfig(),
        SavepointRestoreSettings.none());
  }

  public static boolean findsJob() {
    try {
      // An environment of its own, since each allows one submission.
      StreamExecutionEnvironment.getExecutionEnvironment().executeAsync(new RecoveryProbe());
      return true;
    } catch (Exception notRecovered) {
      return false;
    }
  }

  @Override
  public JobGraph getJobGraph(ClassLoader loader, @Nullable JobID job) {
    throw new UnsupportedOperationException();
  }
}
