package espelho.lab.bench;

import espelho.lab.kafka.KafkaBroker;
import espelho.lab.postgres.PostgresServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.util.FileUtils;

/**
 * The PostgreSQL server, Kafka broker and working directory that all contenders share.
 *
 * @param settings overrides of Espelho's top-level settings
 */
record BenchServers(
    PostgresServer postgres, KafkaBroker broker, Path folder, Map<String, String> settings)
    implements AutoCloseable {
  static BenchServers start(Map<String, String> settings) throws IOException {
    CompletableFuture<KafkaBroker> broker = CompletableFuture.supplyAsync(KafkaBroker::start);
    PostgresServer postgres =
        PostgresServer.start(
            PostgresServer.Options.DEFAULT
                .withFsync()
                .with("autovacuum = off")
                .with("track_commit_timestamp = on"));
    return new BenchServers(
        postgres, broker.join(), Files.createTempDirectory("espelho-bench-"), settings);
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
