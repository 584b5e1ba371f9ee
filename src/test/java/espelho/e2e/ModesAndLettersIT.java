package espelho.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.kafka.KafkaBroker;
import espelho.lab.kafka.TestMessage;
import espelho.lab.kafka.TestTopic;
import espelho.lab.pipeline.PipelineYaml;
import espelho.lab.pipeline.RowComparison;
import espelho.lab.postgres.PostgresServer;
import espelho.lab.postgres.TestDatabase;
import espelho.lab.sqlserver.SqlServerStandIn;
import espelho.lab.sqlserver.engine.Database;
import espelho.lab.sqlserver.engine.KeyChangeOrder;
import espelho.lab.sqlserver.engine.Table;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Whole commands. What is shown of SQL Server rests on the stand-in. */
class ModesAndLettersIT {
  private static final String HISTORY =
      "create table log (id int, a int, _op text, _position text primary key, _changed_at timestamptz not null);";
  private static final String SOFT =
      "create table code (id int primary key, a int, is_active boolean, deleted_at timestamptz);";
  private static final String CONTROL = "create schema espelho authorization $ROLE;";
  private static final String EVENTS =
      "select id, string_agg(_op || coalesce(a::text, ''), ' ' order by _position) from log group by 1 order by 1";
  private static final String CODES = "select id, a, is_active from code order by id";

  @TempDir Path folder;

  @Test
  void aTopicReadAgainAddsNothingToAHistoryAndRevivesNoDeletedRow() {
    TestTopic topic = KafkaBroker.shared().createTopic(2);
    TestDatabase target = PostgresServer.shared().createDatabase(HISTORY + SOFT);
    PipelineYaml pipeline =
        withModes(RunningCommand.pipeline(folder).from(KafkaBroker.shared(), topic).to(target));
    for (String table : List.of("dbo.log", "dbo.code")) {
      topic.send(
          0,
          "c " + table + " {\"ID\":1} {\"ID\":1,\"A\":1}",
          "u " + table + " {\"ID\":1} {\"ID\":1,\"A\":2}",
          "d " + table + " {\"ID\":1}");
      topic.send(1, "r " + table + " {\"ID\":2} {\"ID\":2,\"A\":3}");
    }
    RunningCommand.catchUp(pipeline).assertDone();
    topic.send(1, "u dbo.log {\"ID\":2} {\"ID\":2,\"A\":4}");
    RunningCommand.catchUp(pipeline.set("group_id_suffix", "again")).assertDone("erasing nothing");
    assertThat(target.rows(EVENTS)).containsExactly("1|c1 u2 d", "2|r3 u4");
    assertThat(target.rows(CODES)).containsExactly("1|2|f", "2|3|t");

    RunningCommand.catchUp(pipeline.tableSetting("dbo.code", "mode", "upsert"))
        .assertRefused("was loaded in mode soft_delete", "load_suffix");
  }

  @Test
  void aTransactionIsNotNettedOutAndANewSnapshotFollowsTheOldHistory() throws Exception {
    try (SqlServerStandIn server = SqlServerStandIn.start()) {
      Database source = server.createDatabase("erp");
      List<Table> tables =
          Stream.of("log", "code")
              .map(
                  name ->
                      source
                          .table("dbo", name)
                          .column("id", "int not null")
                          .column("a", "int")
                          .primaryKey("id")
                          .create())
              .toList();
      for (Table table : tables) {
        source.cdc().enable(table);
        List.of(1, 2, 11, 12).forEach(id -> table.insert(id, 0));
      }
      source.cdc().scan();
      TestDatabase target = PostgresServer.shared().createDatabase(HISTORY + SOFT);
      PipelineYaml pipeline =
          withModes(RunningCommand.pipeline(folder).from(server, source).to(target));
      RunningCommand.catchUp(pipeline).assertDone();

      source.transaction(
          tx ->
              tables.forEach(
                  table -> {
                    tx.update(table, List.of(1), Map.of("a", 1));
                    tx.insert(table, 3, 5);
                    tx.update(table, List.of(1), Map.of("a", 2));
                    tx.delete(table, 1);
                    tx.delete(table, 3);
                    tx.updateWhere(
                        table,
                        row -> (Integer) row.get("id") > 10,
                        row -> Map.of("id", (Integer) row.get("id") + 1),
                        KeyChangeOrder.INTERLEAVED);
                  }));
      RunningCommand.catchUp(pipeline).assertDone();
      assertThat(target.rows(EVENTS))
          .containsExactly("1|r0 u1 u2 d", "2|r0", "3|c5 d", "11|r0 d", "12|r0 d c0", "13|c0");
      assertThat(target.rows(CODES))
          .containsExactly("1|2|f", "2|0|t", "3|5|f", "11|0|f", "12|0|t", "13|0|t");

      for (Table table : tables) {
        table.update(List.of(2), Map.of("a", 9));
        table.delete(13);
      }
      source.cdc().scan();
      RunningCommand.catchUp(pipeline.set("group_id_suffix", "again")).assertDone();
      assertThat(target.rows(EVENTS))
          .containsExactly(
              "1|r0 u1 u2 d", "2|r0 r9", "3|c5 d", "11|r0 d", "12|r0 d c0 r0", "13|c0");
      assertThat(target.rows(CODES))
          .containsExactly("1|2|f", "2|9|t", "3|5|f", "11|0|f", "12|0|t", "13|0|f");
    }
  }

  @Test
  void lettersFromATopicAreShownReplayedBesideTheJobAndDismissed() {
    TestTopic topic = KafkaBroker.shared().createTopic(1);
    TestDatabase target =
        PostgresServer.shared()
            .createDatabase("create table item (id int primary key, code varchar(3));" + CONTROL);
    PipelineYaml pipeline =
        RunningCommand.pipeline(folder)
            .from(KafkaBroker.shared(), topic)
            .to(target)
            .table("dbo.item", "ID", "item")
            .tableSetting("dbo.item", "exclude_columns", List.of("CPF"))
            .set("on_bad_record", "dead_letter");
    topic.send(TestMessage.raw(Map.of("op", "c"), "key", "no headers"));
    topic.send(
        "c dbo.item {\"ID\":1} {\"CODE\":\"private\",\"CPF\":\"123\"}",
        "c dbo.item {\"ID\":2} {\"ID\":2,",
        "c dbo.item {\"ID\":3} {\"ID\":3,\"CODE\":\"ok\"}");
    String file = pipeline.write();
    try (RunningCommand run = RunningCommand.start("run", file)) {
      run.awaitThat(() -> assertThat(target.rows("select * from item")).containsExactly("3|ok"));
      run.awaitThat(
          () ->
              assertThat(
                      target.rows(
                          "select source_table, payload from espelho.dead_letters order by position"))
                  .containsExactly(
                      "NULL|{\"headers\":{\"op\":\"c\"},\"key\":\"key\",\"value\":\"no headers\"}",
                      "item|{\"ID\":1,\"CODE\":\"private\"}",
                      "item|{\"key\":\"{\\\"ID\\\":2}\",\"value\":\"{\\\"ID\\\":2,\"}"));
      assertThat(
              RunningCommand.start("dead-letters", file)
                  .end()
                  .assertDone(
                      "3 dead letters open", "offset 1", "column code", "cannot be replayed")
                  .output())
          .doesNotContain("private");
      target.execute("alter table item alter code type text");
      RunningCommand.start("dead-letters", file, "--replay")
          .end()
          .assertDone("Replayed 1 dead letter.", "2 dead letters open");
      assertThat(target.rows("select * from item order by id"))
          .containsExactly("1|private", "3|ok");

      topic.send("c dbo.other {\"ID\":1} {\"ID\":1}");
      run.end().assertFailed("is not mapped", "INCOMPLETE");
    }
    RunningCommand.start("dead-letters", file, "--dismiss-all")
        .end()
        .assertDone("Dismissed 2 dead letters.", "No dead letter is open.");
  }

  @Test
  void aTableWithOpenLettersResumesButIsNotAdoptedAgain() {
    TestTopic topic = KafkaBroker.shared().createTopic(1);
    TestDatabase target =
        PostgresServer.shared()
            .createDatabase("create table item (id int primary key, code varchar(3));" + CONTROL);
    PipelineYaml pipeline =
        RunningCommand.pipeline(folder)
            .from(KafkaBroker.shared(), topic)
            .to(target)
            .table("dbo.item", "ID", "item")
            .tableSetting("dbo.item", "initial_load", "skip")
            .set("on_bad_record", "dead_letter");
    topic.send("c dbo.item {\"ID\":1} {\"ID\":1,\"CODE\":\"long\"}");
    RunningCommand.catchUp(pipeline).assertDone("1 dead letter open");
    RunningCommand.start("check", pipeline.write()).end().assertDone();

    RunningCommand.catchUp(pipeline.tableSetting("dbo.item", "load_suffix", "2"))
        .assertRefused("initial_load: skip", "open dead letters");
    RunningCommand.catchUp(
            pipeline.tableSetting("dbo.item", "load_suffix", null).set("group_id_suffix", "again"))
        .assertRefused("initial_load: skip", "open dead letters");
    RunningCommand.start("dead-letters", pipeline.write(), "--dismiss-all").end().assertDone();
    RunningCommand.start("check", pipeline.write()).end().assertDone();
  }

  @Test
  void aJobThatRefusesEverythingStopsAndLosesNothing() {
    TestTopic topic = KafkaBroker.shared().createTopic(1);
    TestDatabase target =
        PostgresServer.shared()
            .createDatabase("create table item (id int primary key, code varchar(3));" + CONTROL);
    PipelineYaml pipeline =
        RunningCommand.pipeline(folder)
            .from(KafkaBroker.shared(), topic)
            .to(target)
            .table("dbo.item", "ID", "item")
            .set("on_bad_record", "dead_letter")
            .set("max_dead_letters", 1);
    topic.sendAll(
        IntStream.range(0, 50)
            .mapToObj(
                id ->
                    TestMessage.of(
                        "c dbo.item {\"ID\":%d} {\"ID\":%1$d,\"CODE\":\"long\"}".formatted(id))));
    RunningCommand.catchUp(pipeline).assertFailed("max_dead_letters", "column code");
    target.execute("alter table item alter code type text");
    RunningCommand.catchUp(pipeline).assertDone();
    RunningCommand.start("dead-letters", pipeline.write(), "--replay")
        .end()
        .assertDone("No dead letter is open.");
    assertThat(target.rows("select count(*) from item")).containsExactly("50");
  }

  @Test
  void snapshotRowsAndChangesFromSqlServerBecomeLettersWithExactValues() throws Exception {
    try (SqlServerStandIn server = SqlServerStandIn.start()) {
      Database source = server.createDatabase("erp");
      Table item =
          source
              .table("dbo", "item")
              .column("id", "int not null")
              .column("n", "bigint")
              .column("price", "decimal(20,4)")
              .column("data", "varbinary(9)")
              .primaryKey("id")
              .create();
      source.cdc().enable(item);
      item.insert(1, 1L << 40, "1234567890123456.7891", new byte[] {0, -1});
      item.insert(2, 1L << 40, "1", null);
      item.insert(3, 3, "-1", new byte[] {7});
      source.cdc().scan();
      TestDatabase target =
          PostgresServer.shared()
              .createDatabase(
                  "create table item (id int primary key, n int, price numeric constraint positive check (price > 0), data bytea);"
                      + CONTROL);
      PipelineYaml pipeline =
          RunningCommand.pipeline(folder)
              .from(server, source)
              .to(target)
              .table(item, "item")
              .set("on_bad_record", "dead_letter");
      RunningCommand.catchUp(pipeline).assertDone("INCOMPLETE: 3 dead letters open");
      item.delete(2);
      item.insert(4, 1L << 41, "4", null);
      RunningCommand.catchUp(pipeline).assertDone("INCOMPLETE: 3 dead letters open");
      target.execute("alter table item alter n type bigint, drop constraint positive");
      RunningCommand.start("dead-letters", pipeline.write(), "--replay")
          .end()
          .assertDone("Replayed 3 dead letters.");
      assertThat(RowComparison.of(item.rows(), target, "item")).matches(RowComparison::isEqual);
    }
  }

  private static PipelineYaml withModes(PipelineYaml pipeline) {
    return pipeline
        .table("dbo.log", "ID", "log")
        .tableSetting("dbo.log", "mode", "history")
        .table("dbo.code", "ID", "code")
        .tableSetting("dbo.code", "mode", "soft_delete");
  }
}
