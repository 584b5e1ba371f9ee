package espelho.lab.bench;

import espelho.lab.kafka.KafkaBroker;
import espelho.lab.pipeline.PipelineYaml;
import espelho.lab.postgres.PostgresServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.util.FileUtils;

/**
 * The PostgreSQL server, Kafka broker and working directory that all contenders share.
 *
 * @param settings overrides of Espelho's settings, as {@link #configure} takes them
 * @param javaFlags further flags for Espelho's JVM
 */
record BenchServers(
    PostgresServer postgres,
    KafkaBroker broker,
    Path folder,
    Map<String, String> settings,
    List<String> javaFlags)
    implements AutoCloseable {
  static BenchServers start(Map<String, String> settings, List<String> javaFlags)
      throws IOException {
    CompletableFuture<KafkaBroker> broker = CompletableFuture.supplyAsync(KafkaBroker::start);
    PostgresServer postgres =
        PostgresServer.start(
            PostgresServer.Options.DEFAULT
                .withFsync()
                .with("autovacuum = off")
                .with("track_commit_timestamp = on"));
    return new BenchServers(
        postgres, broker.join(), Files.createTempDirectory("espelho-bench-"), settings, javaFlags);
  }

  /**
   * Adds a job's own settings, and then the overrides. A key is top-level, or begins with {@code
   * source.} or {@code target.}.
   */
  void configure(PipelineYaml pipeline, Map<String, String> own) {
    Map<String, String> all = new LinkedHashMap<>(own);
    all.putAll(settings);
    all.forEach(
        (key, value) -> {
          String inSection = key.substring(key.indexOf('.') + 1);
          if (key.startsWith("source.")) {
            pipeline.source(inSection, value);
          } else if (key.startsWith("target.")) {
            pipeline.target(inSection, value);
          } else {
            pipeline.set(key, value);
          }
        });
  }

  Path newFolder() throws IOException {
    return Files.createTempDirectory(folder, "job-");
  }

  ProcessHandle postmaster() throws IOException {
    String pid = Files.readAllLines(postgres.dataDirectory().resolve("postmaster.pid")).get(0);
    return ProcessHandle.of(Long.parseLong(pid)).orElseThrow();
  }

  @Override
  public void close() throws IOException {
    broker.close();
    postgres.close();
    FileUtils.deleteDirectory(folder.toFile());
  }
}
