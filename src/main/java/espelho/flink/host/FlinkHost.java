package espelho.flink.host;

import espelho.flink.compat.RecoveryProbe;
import espelho.model.EspelhoException;
import java.net.ConnectException;
import org.apache.flink.client.deployment.application.executors.EmbeddedExecutor;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.configuration.DeploymentOptions;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.streaming.api.environment.LocalStreamEnvironment;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.ExceptionUtils;

/** Where this process stands: alone, as a cluster's client, or inside a JobManager. */
public record FlinkHost(StreamExecutionEnvironment env) {

  /** The cluster that started this program, if one did. */
  public static FlinkHost detect() {
    StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
    return env instanceof LocalStreamEnvironment
        ? embedded(new Configuration())
        : new FlinkHost(env);
  }

  /** Runs jobs on a Flink of their own, in this process. */
  public static FlinkHost embedded(Configuration settings) {
    Configuration withCores = new Configuration();
    withCores.set(
        CoreOptions.DEFAULT_PARALLELISM,
        Math.min(Runtime.getRuntime().availableProcessors(), FlinkSettings.MAX_PARALLELISM));
    withCores.addAll(settings);
    return new FlinkHost(new LocalStreamEnvironment(withCores));
  }

  public ReadableConfig settings() {
    return env.getConfiguration();
  }

  public boolean isEmbedded() {
    return env instanceof LocalStreamEnvironment;
  }

  /** In application mode, or submitted through the REST API: ending the JVM would end Flink. */
  public boolean isInsideJobManager() {
    return EmbeddedExecutor.NAME.equalsIgnoreCase(settings().get(DeploymentOptions.TARGET));
  }

  /** A JobManager that takes over from a dead one runs this program again, beside its job. */
  public boolean hasRecoveredJob() {
    return isInsideJobManager() && RecoveryProbe.findsJob();
  }

  /** Whether whoever started this program expects it to stay until the job ends. */
  public boolean isAttached() {
    return isEmbedded() || (settings().get(DeploymentOptions.ATTACHED) && !isInsideJobManager());
  }

  /** Submits what has been added to {@link #env()}. */
  public RunningJob submit() throws Exception {
    if (isEmbedded()) {
      return EmbeddedFlink.run(env);
    }
    try {
      return new RunningJob.OnCluster(env.executeAsync());
    } catch (Exception e) {
      ConnectException refused =
          ExceptionUtils.findThrowable(e, ConnectException.class).orElseThrow(() -> e);
      throw new EspelhoException(
          EspelhoException.Kind.MISCONFIGURED,
          "The Flink cluster does not answer ("
              + refused.getMessage()
              + "). Start it, or correct rest.address and rest.port.");
    }
  }
}
