package espelho.sink.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.e2e.RunningCommand;
import espelho.lab.kafka.KafkaBroker;
import espelho.lab.kafka.TestTopic;
import espelho.lab.pipeline.PipelineYaml;
import espelho.lab.postgres.PostgresServer;
import espelho.lab.postgres.TestDatabase;
import espelho.lab.sqlserver.SqlServerStandIn;
import espelho.lab.sqlserver.engine.Database;
import espelho.lab.sqlserver.engine.KeyChangeOrder;
import espelho.lab.sqlserver.engine.Table;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Compares replication through Kafka with direct replication, on random values. */
class BothRoutesIT {
  private static final long SEED = Long.getLong("seed", 20_260_726);
  private static final int ROWS = 40;

  /** A source type, bound for one of the PostgreSQL types that can take it. */
  private record Column(String name, SqlServerTypeSample source, String target) {}

  @TempDir Path folder;

  private final Random random = new Random(SEED);
  private final List<Column> columns = new ArrayList<>();

  @Test
  void everyTypeReachesPostgresAsByTheDirectRouteInLoadAndStream() throws Exception {
    for (SqlServerTypeSample type : SqlServerTypeSample.ALL) {
      type.targets().forEach(target -> columns.add(new Column("c" + columns.size(), type, target)));
    }
    String ddl =
        "create extension citext; create table codes (code citext primary key, n int); create table types (id int primary key,"
            + " version bytea, hidden int, twice int generated always as (id * 2) stored, "
            + columns.stream()
                .map(column -> column.name + " " + column.target)
                .collect(Collectors.joining(", "))
            + ")";
    TestDatabase direct = PostgresServer.shared().createDatabase(ddl);
    TestDatabase relayed = PostgresServer.shared().createDatabase(ddl);
    KafkaBroker broker = KafkaBroker.shared();
    TestTopic topic = broker.createTopic(4);

    try (SqlServerStandIn server = SqlServerStandIn.start()) {
      Database database = server.createDatabase("erp");
      Table types = createTypes(database);
      Table codes =
          database
              .table("dbo", "codes")
              .column("code", "varchar(9)")
              .column("n", "int")
              .primaryKey("code")
              .create();
      for (int id = 0; id < ROWS; id++) {
        insert(database, types, id);
        codes.insert("key" + id, id);
      }
      List.of(types, codes).forEach(database.cdc()::enable);
      PipelineYaml oneJob =
          RunningCommand.pipeline(folder.resolve("direct")).from(server, database).to(direct);
      PipelineYaml publisher =
          RunningCommand.pipeline(folder.resolve("publisher"))
              .from(server, database)
              .to(broker, topic);
      PipelineYaml reader =
          RunningCommand.pipeline(folder.resolve("reader")).from(broker, topic).to(relayed);
      for (PipelineYaml writer : List.of(oneJob, reader)) {
        writer
            .set("source_time_zone", "America/Sao_Paulo")
            .table(types, "types")
            .table(codes, "codes");
      }
      oneJob.tableSetting("dbo.types", "exclude_columns", List.of("hidden"));
      publisher
          .table(types, null)
          .table(codes, null)
          .tableSetting("dbo.types", "exclude_columns", List.of("hidden", "twice"));

      try (RunningCommand one = RunningCommand.start("run", oneJob.write());
          RunningCommand publishing = RunningCommand.start("run", publisher.write())) {
        for (RunningCommand run : List.of(one, publishing)) {
          run.awaitOutput("dbo.types: streaming", "dbo.codes: streaming");
        }
        for (int id = ROWS; id < 2 * ROWS; id++) {
          insert(database, types, id);
        }
        types.update(List.of(0), values());
        types.delete(1);
        // Each row takes, in upper case, a key that the next row still has.
        database.transaction(
            tx ->
                tx.updateWhere(
                    codes,
                    row -> true,
                    row -> Map.of("code", "KEY" + ((Integer) row.get("n") + 1)),
                    KeyChangeOrder.INTERLEAVED));
        one.awaitThat(
            () ->
                assertThat(direct.rows("select count(*) from codes where code::text like 'KEY%'"))
                    .containsExactly("" + ROWS));
        publishing.awaitThat(
            () -> assertThat(ConsumedMessage.lines(topic)).anyMatch(line -> line.contains("KEY")));
      }
      RunningCommand.catchUp(reader).assertDone();
    }

    assertSameValues(direct, relayed);
  }

  private void assertSameValues(TestDatabase direct, TestDatabase relayed) throws Exception {
    assertThat(direct.rows("select count(*), count(hidden) from types"))
        .containsExactly((2 * ROWS - 1) + "|0");
    assertThat(relayed.rows("select * from codes order by n"))
        .hasSize(ROWS)
        .isEqualTo(direct.rows("select * from codes order by n"));
    for (Column column : columns) {
      String query =
          "select id, "
              + column.name
              + " is null, "
              + column.name
              + "::text from types order by id";
      assertThat(relayed.rows(query))
          .as("%s into %s, seed %d", column.source.declared(), column.target, SEED)
          .isEqualTo(direct.rows(query));
    }
    String others = "select id, version, hidden, twice from types order by id";
    assertThat(relayed.rows(others)).isEqualTo(direct.rows(others));
  }

  private Table createTypes(Database database) {
    var table =
        database
            .table("dbo", "types")
            .column("id", "int")
            .column("version", "rowversion")
            .column("hidden", "int default 7")
            .computed("twice", "int", row -> (Integer) row.get("id") * 2);
    columns.forEach(column -> table.column(column.name, column.source.declared()));
    return table.primaryKey("id").create();
  }

  private void insert(Database database, Table table, int id) {
    Map<String, Object> row = values();
    row.put("id", id);
    database.transaction(tx -> tx.insertNamed(table, row));
  }

  private Map<String, Object> values() {
    Map<String, Object> row = new HashMap<>();
    columns.forEach(
        column ->
            row.put(
                column.name,
                random.nextInt(10) == 0 ? null : column.source.values().apply(random)));
    return row;
  }
}
