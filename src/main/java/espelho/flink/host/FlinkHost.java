package espelho.flink.host;

import espelho.flink.compat.ApplicationMode;
import espelho.flink.compat.EmbeddedFlink;
import espelho.flink.compat.FileSystemPlugins;
import espelho.flink.compat.Launch;
import espelho.model.EspelhoException;
import java.net.ConnectException;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.configuration.DeploymentOptions;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.streaming.api.environment.LocalStreamEnvironment;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.ExceptionUtils;

/** Where jobs are submitted: an embedded Flink, a remote cluster, or the enclosing JobManager. */
public record FlinkHost(StreamExecutionEnvironment env, Launch launch) {

  /** The number of key groups. Stored keyed state is partitioned by it, so it must never change. */
  public static final int MAX_PARALLELISM = 128;

  /** The cluster that started this program, or an embedded Flink if none did. */
  public static FlinkHost detect(Class<?> mainClass) {
    StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
    return new FlinkHost(
        env instanceof LocalStreamEnvironment ? embedded(new Configuration()).env : env,
        Launch.detect(env, mainClass));
  }

  /** Runs jobs on an {@link EmbeddedFlink}, by default with one subtask per core. */
  public static FlinkHost embedded(Configuration settings) {
    Configuration withDefaults = new Configuration();
    withDefaults.set(
        CoreOptions.DEFAULT_PARALLELISM,
        Math.min(Runtime.getRuntime().availableProcessors(), MAX_PARALLELISM));
    withDefaults.addAll(settings);
    return new FlinkHost(new LocalStreamEnvironment(withDefaults), Launch.LIBRARY);
  }

  public ReadableConfig settings() {
    return env.getConfiguration();
  }

  public boolean isEmbedded() {
    return env instanceof LocalStreamEnvironment;
  }

  public boolean isApplicationMode() {
    return launch == Launch.APPLICATION;
  }

  /** Whether Flink wants only the job's graph, so that nothing may be changed. */
  public boolean isPlanning() {
    return launch == Launch.PLAN;
  }

  public boolean isWebSubmission() {
    return launch == Launch.WEB_SUBMISSION;
  }

  public boolean ownsProcess() {
    return launch == Launch.OWN_PROCESS;
  }

  /** Whether the JVM exists only for this program, and its exit status is the program's. */
  public boolean mayExit() {
    return ownsProcess() || launch == Launch.FLINK_CLIENT;
  }

  /** Makes URIs such as {@code s3://} usable. Any other JVM has its own file systems set up. */
  public void loadFileSystems() {
    if (ownsProcess()) {
      FileSystemPlugins.load();
    }
  }

  /** After a JobManager failover, Flink recovers the job and also runs this program again. */
  public boolean hasRecoveredJob() {
    return isApplicationMode() && ApplicationMode.hasRecoveredJob();
  }

  /** Whether whoever started this program expects it to stay until the job ends. */
  public boolean isAttached() {
    return isEmbedded()
        || (settings().get(DeploymentOptions.ATTACHED)
            && !isApplicationMode()
            && !isWebSubmission());
  }

  /** Submits what has been added to {@link #env()}. */
  public RunningJob submit() throws Exception {
    if (isEmbedded()) {
      EmbeddedFlink flink = new EmbeddedFlink(1);
      return new RunningJob(flink.submit(env), flink);
    }
    try {
      return new RunningJob(env.executeAsync(), null);
    } catch (Exception e) {
      ConnectException refused =
          ExceptionUtils.findThrowable(e, ConnectException.class).orElseThrow(() -> e);
      throw new EspelhoException(
          EspelhoException.Kind.MISCONFIGURED,
          "The Flink cluster does not answer (%s). Start it, or correct rest.address and rest.port."
              .formatted(refused.getMessage()));
    }
  }
}
