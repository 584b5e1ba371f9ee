package espelho.e2e.debezium;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import espelho.e2e.RunningCommand;
import espelho.lab.debezium.DebeziumWorker;
import espelho.lab.kafka.KafkaBroker;
import espelho.lab.kafka.SchemaRegistryStandIn;
import espelho.lab.pipeline.PipelineYaml;
import espelho.lab.postgres.PostgresServer;
import espelho.lab.postgres.TestDatabase;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Debezium's PostgreSQL connector publishes a snapshot and then changes, and Espelho applies them.
 * PostgreSQL must then print every value of the target as it prints the source's.
 */
class RunningConnectorIT {
  private static final String TYPES =
      """
      create extension citext;
      create extension hstore;
      create extension ltree;
      create extension postgis;
      create type mood as enum ('calm', 'so, so');
      create domain quantity as int check (value >= 0);
      create domain code as varchar(3);
      """;

  private static PostgresServer server;
  private static SchemaRegistryStandIn registry;
  private static TestDatabase source;
  private static TestDatabase target;

  @TempDir Path folder;

  @BeforeAll
  static void publish() throws IOException, InterruptedException {
    registry = SchemaRegistryStandIn.start();
    // A connector opens a second replication connection, perhaps before its first has ended.
    server =
        PostgresServer.start(
            PostgresServer.Options.DEFAULT
                .with("wal_level = logical")
                .with("max_wal_senders = 20"));
    server.withPostgis();
    source = server.createDatabase(TYPES);
    target = server.createDatabase(TYPES);
    List<DebeziumWorker.Connector> connectors = new ArrayList<>();
    for (ConnectorMode mode : ConnectorMode.values()) {
      source.execute("create schema " + mode.schema());
      executeIn(mode, table -> "create table %s (%s);".formatted(table.table, table.columns(mode)));
      executeIn(mode, table -> table.beforeSnapshot(mode));
      connectors.add(
          new DebeziumWorker.Connector(
              mode.schema(),
              Stream.of(SourceTable.values()).map(table -> table.nameIn(mode)).toList(),
              mode.connectorProperties(),
              Publishing.of(mode).map(Publishing::output).toList()));
    }
    try (DebeziumWorker worker =
        new DebeziumWorker(source, KafkaBroker.shared(), registry.url(), connectors)) {
      worker.awaitStreaming();
      for (ConnectorMode mode : ConnectorMode.values()) {
        executeIn(mode, table -> table.whileStreaming(mode));
      }
      worker.awaitPublished();
    }
  }

  @AfterAll
  static void stopServers() {
    registry.close();
    server.close();
  }

  static Stream<Arguments> pipelines() {
    return Stream.of(ConnectorMode.values())
        .flatMap(mode -> Publishing.of(mode).map(each -> arguments(mode, each)));
  }

  @ParameterizedTest(name = "{0}, {1}")
  @MethodSource("pipelines")
  void theTargetEqualsTheSource(ConnectorMode mode, Publishing publishing) throws SQLException {
    String schema = publishing.output().topicPrefix() + "_" + mode.time;

    RunningCommand.catchUp(pipeline(mode, publishing, publishing.tables(), schema)).assertDone();

    Map<String, String> differences = new LinkedHashMap<>();
    for (SourceTable table : publishing.tables()) {
      PrintedTable original = PrintedTable.read(source, table.nameIn(mode), table.primaryKey);
      PrintedTable replica =
          PrintedTable.read(target, schema + "." + table.table, table.primaryKey);
      assertThat(original.rows()).isNotEmpty();
      original
          .differences(replica, publishing::loses)
          .forEach((where, what) -> differences.put(table.table + " " + where, what));
    }
    assertThat(differences).isEmpty();
  }

  @Test
  void aFlattenedRowThatMayHaveLeftAnotherPrimaryKeyStopsTheJob() {
    List<SourceTable> seated = List.of(SourceTable.SEATED);

    RunningCommand.catchUp(
            pipeline(ConnectorMode.ADAPTIVE, Publishing.FIELDS_AND_REWRITE, seated, "refused"))
        .assertFailed("in_adaptive.seated", "primary_key");
  }

  /** Creates the target's tables in a new schema, and maps them. */
  private PipelineYaml pipeline(
      ConnectorMode mode, Publishing publishing, List<SourceTable> tables, String schema) {
    PipelineYaml pipeline =
        RunningCommand.pipeline(folder)
            .set("name", schema)
            // No value may depend on it, since each has the same type on both sides.
            .set("source_time_zone", "America/Sao_Paulo")
            .from(KafkaBroker.shared())
            .source(
                "topics",
                tables.stream().map(it -> publishing.output().topicOf(it.nameIn(mode))).toList())
            .source("format", "debezium")
            .source("debezium", debeziumSettings(mode, publishing, tables))
            .to(target);
    if (publishing.isAvro()) {
      pipeline.source("encoding", "avro").source("schema_registry", Map.of("url", registry.url()));
    }
    StringBuilder ddl = new StringBuilder("create schema " + schema + ";");
    for (SourceTable table : tables) {
      String replica = schema + "." + table.table;
      ddl.append(
          "create table %s (%s, primary key (%s));"
              .formatted(replica, table.columns(mode), table.primaryKey));
      pipeline.table(table.nameIn(mode), table.primaryKey, replica);
    }
    target.execute(ddl.toString());
    return pipeline;
  }

  private static Map<String, Object> debeziumSettings(
      ConnectorMode mode, Publishing publishing, List<SourceTable> tables) {
    Map<String, Object> settings = new HashMap<>();
    if (!publishing.hasSchemas()) {
      settings.putAll(SchemalessSettings.of(mode, tables, source));
    }
    // In the other modes a schema declares mere strings.
    if (!publishing.hasSchemas() || !mode.binary.equals("bytes")) {
      settings.put("binary_handling_mode", mode.binary);
    }
    if (publishing.isFlattened()) {
      settings.put("flattened", true);
    }
    return settings;
  }

  private static void executeIn(ConnectorMode mode, Function<SourceTable, String> script) {
    source.execute(
        "set search_path = %s, public;".formatted(mode.schema())
            + String.join("", Stream.of(SourceTable.values()).map(script).toList()));
  }
}
