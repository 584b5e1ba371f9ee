package espelho.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.kafka.KafkaBroker;
import espelho.lab.kafka.TestTopic;
import espelho.lab.pipeline.PipelineYaml;
import espelho.lab.postgres.PostgresServer;
import espelho.lab.postgres.TestDatabase;
import espelho.lab.sqlserver.SqlServerStandIn;
import espelho.lab.sqlserver.engine.Database;
import espelho.lab.sqlserver.engine.Table;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Adding, reloading, staging, adopting and removing one table. SQL Server is the stand-in. */
class PerTableLoadsIT {

  private static final String DDL =
      """
      create table item (id int primary key, n int);
      create table rate (id int primary key, n int);
      create table seed (id int primary key, n int);
      insert into rate values (90, 0);
      insert into seed values (90, 0)
      """;

  @TempDir Path folder;

  private final TestDatabase target = PostgresServer.shared().createDatabase(DDL);

  /** Writes a row of {@code (id, n)} at the source, replacing any with that id. */
  private interface Writer {
    void put(String table, int id, int n);
  }

  @Test
  void fromATopic() {
    TestTopic topic = KafkaBroker.shared().createTopic(2);
    PipelineYaml pipeline =
        RunningCommand.pipeline(folder)
            .from(KafkaBroker.shared(), topic)
            .set("unmapped_tables", "skip");

    live(
        pipeline,
        (table, id, n) ->
            topic.send(
                id % 2,
                "u dbo.%1$s {\"id\":%2$d} {\"id\":%2$d,\"n\":%3$d}".formatted(table, id, n)));
  }

  @Test
  void fromSqlServer() throws Exception {
    try (SqlServerStandIn server = SqlServerStandIn.start()) {
      Database database = server.createDatabase("erp");
      Map<String, Table> tables = new HashMap<>();
      for (String name : List.of("item", "rate", "seed")) {
        tables.put(
            name,
            database
                .table("dbo", name)
                .column("id", "int")
                .column("n", "int")
                .primaryKey("id")
                .create());
        database.cdc().enable(tables.get(name));
      }

      live(
          RunningCommand.pipeline(folder).from(server, database),
          (name, id, n) -> {
            Table table = tables.get(name);
            if (table.row(id).isPresent()) {
              table.update(List.of(id), Map.of("n", n));
            } else {
              table.insert(id, n);
            }
          });
    }
  }

  private void live(PipelineYaml pipeline, Writer source) {
    pipeline.to(target).table("dbo.item", "id", "item");
    source.put("item", 1, 1);
    source.put("rate", 1, 1);
    RunningCommand.catchUp(pipeline).assertDone();

    // A row changed by hand shows whether its table was loaded, or its changes applied, again.
    target.execute("update item set n = 77");
    source.put("item", 2, 2);
    source.put("rate", 2, 2);
    source.put("seed", 2, 2);
    pipeline
        .table("dbo.rate", "id", "rate")
        .table("dbo.seed", "id", "seed")
        .tableSetting("dbo.seed", "initial_load", "skip");
    RunningCommand.catchUp(pipeline)
        .assertDone("adopts dbo.seed", "empties and loads dbo.rate", "resumes dbo.item");
    assertThat(rows("item")).containsExactly("1|77", "2|2");
    assertThat(rows("rate")).containsExactly("1|1", "2|2");
    assertThat(rows("seed")).containsExactly("2|2", "90|0");

    target.execute("update rate set n = 88 where id = 1");
    source.put("rate", 2, 3);
    source.put("seed", 2, 3);
    pipeline
        .withoutTable("dbo.seed")
        .tableSetting("dbo.item", "load_suffix", "2")
        .tableSetting("dbo.item", "initial_load", "staged");
    RunningCommand.catchUp(pipeline).assertRefused("initial_load: staged", "CREATE SCHEMA");
    target.execute("create schema espelho authorization $ROLE");
    List<String> untouched = target.rows("select xmin from item where id = 2");
    RunningCommand.catchUp(pipeline).assertDone("stages a load of dbo.item");
    assertThat(rows("item")).containsExactly("1|1", "2|2");
    assertThat(target.rows("select xmin from item where id = 2")).isEqualTo(untouched);
    assertThat(rows("rate")).containsExactly("1|88", "2|3");
    assertThat(rows("seed")).containsExactly("2|2", "90|0");

    source.put("item", 3, 3);
    RunningCommand.catchUp(pipeline).assertDone("resumes 2 tables");
    assertThat(rows("item")).containsExactly("1|1", "2|2", "3|3");
  }

  private List<String> rows(String table) {
    return target.rows("select * from " + table + " order by id");
  }
}
