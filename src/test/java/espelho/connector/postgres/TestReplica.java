package espelho.connector.postgres;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import espelho.config.PostgresSettings;
import espelho.config.TableMapping;
import espelho.connector.postgres.check.PostgresTargetCheck;
import espelho.encode.TableEncoder;
import espelho.lab.postgres.TestDatabase;
import espelho.model.Batch;
import espelho.model.BatchBuilder;
import espelho.model.Change;
import espelho.model.CheckFindings;
import espelho.model.ColumnNameRules;
import espelho.model.EspelhoException;
import espelho.model.KafkaOffset;
import espelho.model.Op;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.model.WriteCounts;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;

/**
 * A database with mapped tables, and batches for them. A source table {@code t} maps to {@code t}.
 */
public final class TestReplica implements AutoCloseable {
  public final TestDatabase database;
  public final List<TableBinding> bindings;
  private final List<PostgresTarget> targets = new ArrayList<>();
  private long offset;

  /** Each table is written as {@code name key,key}. */
  TestReplica(TestDatabase database, String... tables) {
    this.database = database;
    CheckFindings findings = new CheckFindings();
    bindings = PostgresTargetCheck.run(database.settings(), mappings(tables), findings).bindings();
    assertThat(findings.problems()).isEmpty();
  }

  static List<TableMapping> mappings(String... tables) {
    return Stream.of(tables).map(table -> mapping(table, ColumnNameRules.AS_IS)).toList();
  }

  static TableMapping mapping(String table, ColumnNameRules rules) {
    String[] words = table.split(" ");
    String[] name = (words[0].contains(".") ? words[0] : "public." + words[0]).split("\\.");
    return new TableMapping(
        source(name[1]), List.of(words[1].split(",")), new TableName(name[0], name[1]), rules);
  }

  static TableName source(String table) {
    return new TableName("dbo", table);
  }

  public static void assertFails(Runnable call, EspelhoException.Kind kind, String... mentions) {
    assertThatThrownBy(call::run)
        .isInstanceOfSatisfying(
            EspelhoException.class,
            failure -> {
              assertThat(failure.kind()).as(failure.getMessage()).isEqualTo(kind);
              assertThat(failure).hasNoCause();
              Stream.of(mentions).forEach(assertThat(failure)::hasMessageContaining);
              assertThat(failure.getMessage()).doesNotContain("secret");
            });
  }

  public PostgresTarget unconnected(PostgresSettings settings) {
    PostgresTarget target =
        new PostgresTarget(settings, bindings, "a-pipeline-with-a-long-name", null);
    targets.add(target);
    return target;
  }

  PostgresTarget acquire(PostgresSettings settings) {
    PostgresTarget target = unconnected(settings);
    target.acquire(UUID.randomUUID().toString());
    return target;
  }

  public PostgresTarget acquire() {
    return acquire(database.settings());
  }

  public static Map<TableName, WriteCounts> apply(PostgresTarget target, Batch... step) {
    return PlainTargetWrites.apply(target, List.of(List.of(step)));
  }

  /** Rows are JSON of one shape, with single quotes. Offsets count up from 0 across batches. */
  public Batch batch(Batch.Kind kind, String table, List<String> rows) {
    TableBinding binding =
        bindings.stream().filter(b -> b.source().equals(source(table))).findFirst().orElseThrow();
    TableEncoder encoder = new TableEncoder(binding, ZoneOffset.UTC);
    Op op = kind == Batch.Kind.DELETE ? Op.DELETE : Op.UPDATE;
    List<Change> changes =
        rows.stream()
            .map(row -> row.replace('\'', '"').getBytes(StandardCharsets.UTF_8))
            .map(json -> encoder.encodeJson(op, json, new KafkaOffset("erp", 0, offset++), 0))
            .toList();
    BatchBuilder builder = new BatchBuilder(source(table), kind, changes.get(0).shape());
    changes.forEach(change -> builder.add(change.tuple(), change.position()));
    return builder.build();
  }

  Batch load(String table, String... rows) {
    return batch(Batch.Kind.LOAD, table, List.of(rows));
  }

  public Batch upsert(String table, String... rows) {
    return batch(Batch.Kind.UPSERT, table, List.of(rows));
  }

  Batch delete(String table, String... rows) {
    return batch(Batch.Kind.DELETE, table, List.of(rows));
  }

  public List<String> rows(String table) {
    return database.rows("select * from " + table + " order by 1");
  }

  /** Waits until the job's role has that many sessions that meet the condition. */
  void awaitSessions(int count, String condition) {
    String sql = "select pid from pg_stat_activity where usename = '$ROLE' and " + condition;
    await()
        .pollInterval(Duration.ofMillis(20))
        .untilAsserted(() -> assertThat(database.rows(sql)).hasSize(count));
  }

  /** Keeps the statement's locks until the connection is closed. */
  Connection holding(String sql) throws SQLException {
    Connection connection = database.connect();
    connection.setAutoCommit(false);
    try (Statement statement = connection.createStatement()) {
      statement.execute(sql);
    }
    return connection;
  }

  @Override
  public void close() {
    targets.forEach(PostgresTarget::release);
  }
}
