package espelho.lab.flink;

import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * How a test cluster differs from {@code flink-conf/config.yaml}.
 *
 * @param environment variables for every process, including the client
 * @param prometheus off by default, because Flink's reporter cannot be bound to loopback only
 * @param logging if set, it and the settings are the whole configuration, in place of {@code
 *     flink-conf}
 */
public record ClusterOptions(
    int taskManagers,
    boolean highAvailability,
    boolean prometheus,
    Map<String, String> settings,
    Map<String, String> environment,
    @Nullable String logging) {

  public static final ClusterOptions DEFAULT =
      new ClusterOptions(1, false, false, Map.of(), Map.of(), null);

  /** A cluster with only this configuration, apart from its addresses and folders. */
  public static ClusterOptions exactly(
      Map<String, String> settings, String logging, Map<String, String> environment) {
    return new ClusterOptions(1, false, false, settings, environment, logging);
  }

  public ClusterOptions withTaskManagers(int count) {
    return new ClusterOptions(count, highAvailability, prometheus, settings, environment, logging);
  }

  /** With ZooKeeper, so that jobs outlive their JobManager. */
  public ClusterOptions withHighAvailability() {
    return new ClusterOptions(taskManagers, true, prometheus, settings, environment, logging);
  }

  public ClusterOptions withPrometheus() {
    return new ClusterOptions(taskManagers, highAvailability, true, settings, environment, logging);
  }

  public ClusterOptions with(String key, String value) {
    return new ClusterOptions(
        taskManagers,
        highAvailability,
        prometheus,
        plus(settings, key, value),
        environment,
        logging);
  }

  public ClusterOptions withVariable(String name, String value) {
    return new ClusterOptions(
        taskManagers,
        highAvailability,
        prometheus,
        settings,
        plus(environment, name, value),
        logging);
  }

  private static Map<String, String> plus(Map<String, String> map, String key, String value) {
    Map<String, String> more = new TreeMap<>(map);
    more.put(key, value);
    return more;
  }
}
