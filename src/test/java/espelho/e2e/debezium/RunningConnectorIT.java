package espelho.e2e.debezium;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import espelho.e2e.RunningCommand;
import espelho.lab.debezium.DebeziumWorker;
import espelho.lab.kafka.KafkaBroker;
import espelho.lab.pipeline.PipelineYaml;
import espelho.lab.postgres.PostgresServer;
import espelho.lab.postgres.TestDatabase;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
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
  private static TestDatabase source;
  private static TestDatabase target;

  @TempDir Path folder;

  @BeforeAll
  static void publish() throws IOException, InterruptedException {
    server =
        PostgresServer.start(PostgresServer.Options.DEFAULT.with("wal_level = logical"))
            .withPostgis();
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
              Publishing.of(mode).stream()
                  .filter(p -> !p.isAvro())
                  .map(Publishing::output)
                  .toList()));
    }
    try (DebeziumWorker worker = new DebeziumWorker(source, KafkaBroker.shared(), "", connectors)) {
      worker.awaitStreaming();
      for (ConnectorMode mode : ConnectorMode.values()) {
        executeIn(mode, table -> table.whileStreaming(mode));
      }
      worker.awaitPublished();
    }
  }

  @AfterAll
  static void stopServers() {
    server.close();
  }

  static Stream<Arguments> pipelines() {
    return Stream.of(ConnectorMode.values())
        .flatMap(
            mode ->
                Publishing.of(mode).stream()
                    .filter(p -> !p.isAvro() && !p.isFlattened())
                    .map(each -> arguments(mode, each)));
  }

  @ParameterizedTest(name = "{0}, {1}")
  @MethodSource("pipelines")
  void theTargetEqualsTheSource(ConnectorMode mode, Publishing publishing) throws SQLException {
    String schema = publishing.output().topicPrefix() + "_" + mode.time;
    PipelineYaml pipeline = pipeline(mode, publishing).set("name", schema);
    target.execute("create schema " + schema);
    for (SourceTable table : publishing.tables()) {
      String replica = schema + "." + table.table;
      target.execute(
          "create table %s (%s, primary key (%s))"
              .formatted(replica, table.columns(mode), table.primaryKey));
      pipeline.table(table.nameIn(mode), table.primaryKey, replica);
    }

    RunningCommand.catchUp(pipeline).assertDone();

    List<String> differences = new ArrayList<>();
    for (SourceTable table : publishing.tables()) {
      differences.addAll(differences(table, mode.schema(), schema));
    }
    assertThat(differences).isEmpty();
  }

  private PipelineYaml pipeline(ConnectorMode mode, Publishing publishing) {
    Map<String, Object> debezium = new HashMap<>();
    if (!publishing.hasSchemas()) {
      debezium.putAll(SchemalessSettings.of(mode, publishing.tables(), source));
    }
    // In the other modes a schema declares mere strings.
    if (!publishing.hasSchemas() || !mode.binary.equals("bytes")) {
      debezium.put("binary_handling_mode", mode.binary);
    }
    if (publishing.isFlattened()) {
      debezium.put("flattened", true);
    }
    return RunningCommand.pipeline(folder)
        // No value may depend on it, since each has the same type on both sides.
        .set("source_time_zone", "America/Sao_Paulo")
        .from(KafkaBroker.shared())
        .source(
            "topics",
            publishing.tables().stream()
                .map(table -> publishing.output().topicOf(table.nameIn(mode)))
                .toList())
        .source("format", "debezium")
        .source("debezium", debezium)
        .to(target);
  }

  private static void executeIn(ConnectorMode mode, Function<SourceTable, String> script) {
    source.execute(
        "set search_path = %s, public;".formatted(mode.schema())
            + String.join("", Stream.of(SourceTable.values()).map(script).toList()));
  }

  private static List<String> differences(
      SourceTable table, String sourceSchema, String targetSchema) throws SQLException {
    Map<String, String> expected = values(source, sourceSchema, table);
    Map<String, String> actual = values(target, targetSchema, table);
    assertThat(expected).isNotEmpty();
    Set<String> places = new TreeSet<>(expected.keySet());
    places.addAll(actual.keySet());
    return places.stream()
        .filter(place -> !Objects.equals(expected.get(place), actual.get(place)))
        .map(
            place ->
                "%n%s: %.80s at the source, %.80s in the target"
                    .formatted(place, expected.get(place), actual.get(place)))
        .toList();
  }

  /** PostgreSQL's quoted text of each value, by its table, column and row. */
  private static Map<String, String> values(TestDatabase database, String schema, SourceTable table)
      throws SQLException {
    String query =
        "select row(%s)::text, * from %s.%s".formatted(table.primaryKey, schema, table.table);
    Map<String, String> values = new TreeMap<>();
    try (Connection connection = database.connect();
        Statement statement = connection.createStatement();
        ResultSet rows = statement.executeQuery(query)) {
      while (rows.next()) {
        for (int column = 2; column <= rows.getMetaData().getColumnCount(); column++) {
          String text = rows.getString(column);
          values.put(
              table.table + "." + rows.getMetaData().getColumnName(column) + rows.getString(1),
              text == null ? "NULL" : "'" + text + "'");
        }
      }
    }
    return values;
  }
}
