package espelho.flink.compat;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.common.JobID;
import org.apache.flink.client.deployment.application.executors.EmbeddedExecutorServiceLoader;
import org.apache.flink.client.program.StreamContextEnvironment;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.DeploymentOptions;
import org.apache.flink.configuration.PipelineOptionsInternal;
import org.apache.flink.runtime.webmonitor.TestingDispatcherGateway;
import org.apache.flink.util.concurrent.ManuallyTriggeredScheduledExecutor;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Uses the executor and context environment that a JobManager in application mode sets up. */
class ApplicationModeTest {

  private static final JobID JOB = new JobID();

  private final List<JobID> jobs = new ArrayList<>();

  private void enterJobManager() {
    Configuration settings = new Configuration();
    settings.set(DeploymentOptions.TARGET, "embedded");
    settings.set(PipelineOptionsInternal.PIPELINE_FIXED_JOB_ID, JOB.toHexString());
    StreamContextEnvironment.setAsContext(
        new EmbeddedExecutorServiceLoader(
            jobs,
            TestingDispatcherGateway.newBuilder().build(),
            new ManuallyTriggeredScheduledExecutor()),
        settings,
        getClass().getClassLoader(),
        /* enforceSingleJobExecution= */ true,
        /* suppressSysout= */ true);
  }

  @AfterEach
  void leaveJobManager() {
    StreamContextEnvironment.unsetAsContext();
  }

  @Test
  void theProbeFindsARecoveredJob() {
    jobs.add(JOB);
    enterJobManager();

    assertThat(ApplicationMode.hasRecoveredJob()).isTrue();
  }

  @Test
  void theProbeSubmitsNothingWhereNoJobWasRecovered() {
    enterJobManager();

    assertThat(ApplicationMode.hasRecoveredJob()).isFalse();
    assertThat(jobs).isEmpty();
  }
}
