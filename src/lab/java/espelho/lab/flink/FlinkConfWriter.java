package espelho.lab.flink;

import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.dataformat.yaml.YAMLGenerator;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import espelho.lab.PortAllocator;
import espelho.lab.ProjectPaths;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Writes a copy of {@code flink-conf/}, adapted for a short-lived cluster on a shared machine. */
public final class FlinkConfWriter {
  private static final YAMLMapper YAML =
      YAMLMapper.builder()
          .enable(YAMLGenerator.Feature.MINIMIZE_QUOTES)
          .disable(YAMLGenerator.Feature.SPLIT_LINES)
          .build();

  private static final List<String> ADDRESSES =
      List.of(
          "jobmanager.rpc.address",
          "jobmanager.bind-host",
          "taskmanager.host",
          "taskmanager.bind-host",
          "rest.address",
          "rest.bind-address");
  private static final List<String> FOLDERS =
      List.of("io.tmp.dirs", "web.tmpdir", "user.artifacts.base-dir", "env.pid.dir");

  private FlinkConfWriter() {}

  /** Writes {@code home/conf}, which uses free ports and keeps all of Flink's files under home. */
  public static Path write(Path home, int restPort, ClusterOptions options) throws IOException {
    Path conf = Files.createDirectories(home.resolve("conf"));
    Path temporary = Files.createDirectories(home.resolve("tmp"));
    Map<String, Object> settings = new LinkedHashMap<>();
    if (options.logging() == null) {
      settings.putAll(shipped(conf, temporary, options.prometheus()));
    } else {
      Files.writeString(conf.resolve("log4j-console.properties"), options.logging());
    }
    ADDRESSES.forEach(key -> settings.put(key, FlinkCluster.HOST));
    FOLDERS.forEach(key -> settings.put(key, temporary.toString()));
    settings.put("rest.port", restPort);
    settings.put("jobmanager.rpc.port", PortAllocator.free());
    settings.put("env.log.dir", Files.createDirectories(home.resolve("log")).toString());
    settings.putAll(options.settings());
    if (options.logging() == null) {
      YAML.writeValue(conf.resolve("config.yaml").toFile(), settings);
    } else {
      // The older format, which the Kubernetes operator writes for Flink 1.20.
      Files.write(
          conf.resolve("flink-conf.yaml"),
          settings.entrySet().stream().map(it -> it.getKey() + ": " + it.getValue()).toList());
    }
    return conf;
  }

  /** Copies the logging files, and returns the settings with shorter timeouts. */
  private static Map<String, Object> shipped(Path conf, Path temporary, boolean prometheus)
      throws IOException {
    Path shipped = ProjectPaths.ROOT.resolve("flink-conf");
    for (String name : List.of("log4j-console.properties", "log4j-cli.properties")) {
      Files.copy(shipped.resolve(name), conf.resolve(name));
    }
    Map<String, Object> settings =
        YAML.readValue(shipped.resolve("config.yaml").toFile(), new TypeReference<>() {});
    if (!prometheus) {
      settings.keySet().removeIf(key -> key.startsWith("metrics.reporter."));
    }
    // MetaspaceSize avoids the full collections that loading Flink's classes would trigger.
    settings.put(
        "env.java.opts.all",
        settings.get("env.java.opts.all")
            + " -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:MetaspaceSize=128m -Djava.io.tmpdir="
            + temporary);
    settings.put(
        "execution.checkpointing.savepoint-dir", "file:" + conf.resolveSibling("savepoints"));
    settings.put("heartbeat.interval", "1 s");
    settings.put("heartbeat.timeout", "15 s");
    settings.put("cluster.registration.error-delay", 500);
    settings.put("cluster.registration.refused-registration-delay", 500);
    settings.put("restart-strategy.exponential-delay.max-backoff", "2 s");
    settings.put("web.refresh-interval", "100 ms");
    settings.put("metrics.fetcher.update-interval", "200 ms");
    return settings;
  }
}
