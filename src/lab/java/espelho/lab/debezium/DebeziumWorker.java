package espelho.lab.debezium;

import com.fasterxml.jackson.databind.ObjectMapper;
import espelho.lab.CommandResult;
import espelho.lab.ExternalCommand;
import espelho.lab.InstallLock;
import espelho.lab.ProjectPaths;
import espelho.lab.TempWorkspace;
import espelho.lab.kafka.KafkaBroker;
import espelho.lab.postgres.PostgresServer;
import espelho.lab.postgres.TestDatabase;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.apache.kafka.clients.admin.NewTopic;

/**
 * Debezium's PostgreSQL connectors in a JVM of their own, which ends with this one. The job has an
 * older Debezium, so that JVM's code and class path come from the project in {@code src/debezium}.
 */
public final class DebeziumWorker implements AutoCloseable {
  private static final long PATIENCE_SECONDS = 180;

  /**
   * @param name also names its replication slot and publication
   * @param tables each as {@code schema.table}
   * @param properties added to those that say what to read
   */
  public record Connector(
      String name,
      List<String> tables,
      Map<String, String> properties,
      List<ConnectorOutput> outputs) {}

  private final TempWorkspace workspace = new TempWorkspace("espelho-debezium-");
  private final Path log = workspace.folder().resolve("worker.log");
  private final TestDatabase source;
  private final List<Connector> connectors;
  private final Process process;

  /** Creates the topics and starts the connectors. The source needs {@code wal_level = logical}. */
  public DebeziumWorker(
      TestDatabase source, KafkaBroker broker, String registryUrl, List<Connector> connectors)
      throws IOException {
    this.source = source;
    this.connectors = connectors;
    createTopics(broker);
    source.execute("alter role $ROLE replication");
    List<Map<String, Object>> plans = new ArrayList<>();
    for (Connector connector : connectors) {
      String tables = String.join(", ", connector.tables());
      source.execute("create publication " + connector.name() + " for table " + tables);
      plans.add(Map.of("properties", propertiesOf(connector), "outputs", connector.outputs()));
    }
    new ObjectMapper()
        .writeValue(
            workspace.folder().resolve("connectors.json").toFile(),
            Map.of(
                "bootstrapServers", broker.bootstrapServers(),
                "registryUrl", registryUrl,
                "connectors", plans));
    ProcessBuilder command =
        ExternalCommand.serverJvm(
            "-Duser.timezone=UTC",
            "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
            "espelho.lab.debezium.worker.WorkerMain",
            workspace.folder().toString());
    command.environment().put("CLASSPATH", buildClassPath());
    process = workspace.start(command.redirectOutput(log.toFile()));
  }

  /** Waits until every connector has finished its snapshot and reads the log. */
  public void awaitStreaming() throws IOException, InterruptedException {
    String streaming = "select from pg_stat_replication where state = 'streaming'";
    await("start streaming", () -> source.rows(streaming).size() == connectors.size());
  }

  /** Waits until the broker has every change that was committed before this call. */
  public void awaitPublished() throws IOException, InterruptedException {
    source.execute("select pg_logical_emit_message(true, 'confirm', '')");
    for (Connector connector : connectors) {
      Path confirmation = workspace.folder().resolve(connector.name() + ".published");
      await("publish the changes", () -> Files.exists(confirmation));
      Files.delete(confirmation);
    }
  }

  @Override
  public void close() {
    workspace.close();
  }

  private void await(String goal, BooleanSupplier reached)
      throws IOException, InterruptedException {
    long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(PATIENCE_SECONDS);
    while (!reached.getAsBoolean()) {
      if (process.waitFor(200, TimeUnit.MILLISECONDS) || System.nanoTime() > deadline) {
        throw new IOException("Debezium did not " + goal + ":\n" + Files.readString(log));
      }
    }
  }

  private void createTopics(KafkaBroker broker) {
    List<NewTopic> topics = new ArrayList<>();
    for (Connector connector : connectors) {
      for (ConnectorOutput output : connector.outputs()) {
        connector
            .tables()
            .forEach(it -> topics.add(new NewTopic(output.topicOf(it), 1, (short) 1)));
      }
    }
    broker.admin().createTopics(topics).all().toCompletionStage().toCompletableFuture().join();
  }

  private Map<String, String> propertiesOf(Connector connector) {
    Map<String, String> properties = new HashMap<>();
    for (String key : List.of("name", "topic.prefix", "slot.name", "publication.name")) {
      properties.put(key, connector.name());
    }
    properties.put("connector.class", "io.debezium.connector.postgresql.PostgresConnector");
    properties.put("offset.storage", "org.apache.kafka.connect.storage.MemoryOffsetBackingStore");
    properties.put("database.hostname", PostgresServer.HOST);
    properties.put("database.port", String.valueOf(source.port()));
    properties.put("database.dbname", source.name());
    properties.put("database.user", source.user());
    properties.put("database.password", source.password());
    properties.put("plugin.name", "pgoutput");
    properties.put("publication.autocreate.mode", "disabled");
    properties.put("table.include.list", String.join(",", connector.tables()));
    properties.put("errors.max.retries", "0");
    properties.put("poll.interval.ms", "50");
    properties.putAll(connector.properties());
    return properties;
  }

  /** Builds the worker with the Maven that runs the tests, or else the one on the PATH. */
  private static String buildClassPath() throws IOException {
    String home = System.getProperty("maven.home");
    List<String> maven = new ArrayList<>(List.of(home == null ? "mvn" : home + "/bin/mvn"));
    maven.addAll(List.of("--batch-mode", "--quiet", "--file=src/debezium/pom.xml", "compile"));
    // Failsafe sets this.
    String repository = System.getProperty("localRepository");
    if (repository != null) {
      maven.add("-Dmaven.repo.local=" + repository);
    }
    ProcessBuilder build = new ProcessBuilder(maven).directory(ProjectPaths.ROOT.toFile());
    InstallLock.withLock(() -> CommandResult.of(build)).orThrow();
    Path built = ProjectPaths.ROOT.resolve("target/debezium");
    return built.resolve("classes")
        + File.pathSeparator
        + Files.readString(built.resolve("classpath"));
  }
}
