package espelho.lab.flink;

import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.dataformat.yaml.YAMLGenerator;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import espelho.lab.PortAllocator;
import espelho.lab.ProjectPaths;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** Writes a copy of {@code flink-conf/}, adapted for a short-lived cluster on a shared machine. */
public final class FlinkConfWriter {
  private static final YAMLMapper YAML =
      YAMLMapper.builder()
          .enable(YAMLGenerator.Feature.MINIMIZE_QUOTES)
          .disable(YAMLGenerator.Feature.SPLIT_LINES)
          .build();

  private FlinkConfWriter() {}

  /** Writes {@code home/conf}, which uses free ports and keeps all of Flink's files under home. */
  public static Path write(Path home, int restPort, ClusterOptions options) throws IOException {
    Path shipped = ProjectPaths.ROOT.resolve("flink-conf");
    Path conf = Files.createDirectories(home.resolve("conf"));
    for (String name : List.of("log4j-console.properties", "log4j-cli.properties")) {
      Files.copy(shipped.resolve(name), conf.resolve(name));
    }
    Map<String, Object> settings =
        YAML.readValue(shipped.resolve("config.yaml").toFile(), new TypeReference<>() {});
    if (!options.prometheus()) {
      settings.keySet().removeIf(key -> key.startsWith("metrics.reporter."));
    }
    String temporary = Files.createDirectories(home.resolve("tmp")).toString();
    settings.put("rest.port", restPort);
    settings.put("jobmanager.rpc.port", PortAllocator.free());
    settings.put("io.tmp.dirs", temporary);
    settings.put("web.tmpdir", temporary);
    settings.put("user.artifacts.base-dir", temporary);
    settings.put("env.pid.dir", temporary);
    settings.put("env.log.dir", Files.createDirectories(home.resolve("log")).toString());
    // MetaspaceSize avoids the full collections that loading Flink's classes would trigger.
    settings.put(
        "env.java.opts.all",
        settings.get("env.java.opts.all")
            + " -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:MetaspaceSize=128m -Djava.io.tmpdir="
            + temporary);
    settings.put("execution.checkpointing.savepoint-dir", "file:" + home.resolve("savepoints"));
    settings.put("heartbeat.interval", "1 s");
    settings.put("heartbeat.timeout", "15 s");
    settings.put("cluster.registration.error-delay", 500);
    settings.put("cluster.registration.refused-registration-delay", 500);
    settings.put("restart-strategy.exponential-delay.max-backoff", "2 s");
    settings.put("web.refresh-interval", "100 ms");
    settings.put("metrics.fetcher.update-interval", "200 ms");
    settings.putAll(options.settings());
    YAML.writeValue(conf.resolve("config.yaml").toFile(), settings);
    return conf;
  }
}
