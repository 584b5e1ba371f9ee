package espelho.ops;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.connector.postgres.session.AdvisoryLocks;
import espelho.e2e.RunningCommand;
import espelho.lab.kafka.KafkaBroker;
import espelho.lab.kafka.TestTopic;
import espelho.lab.postgres.PostgresServer;
import espelho.model.TableName;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** After a cutover the rows are the application's. A SQL Server source here is the stand-in. */
class SealIT extends ToolFixture {
  private static final String ITEM = "create table item (id int primary key, v int);";
  private static final String CONTROL = "create schema espelho authorization $ROLE;";
  private static final String ROWS = "select id, v from item order by id";

  @ParameterizedTest
  @ValueSource(strings = {"auto", "off"})
  void aQuerySourcesSealHoldsWithoutItsStateDirUntilItIsLifted(String record) throws IOException {
    queried();
    Path blocked = Files.createFile(folder.resolve("not-a-folder"));
    pipeline.target("commit_record", record).set("state_dir", blocked.toString());
    tool("cutover").assertDone("Ready to cut over", "sealed");
    target.execute("update item set v = 11; insert into item values (2, 20)");

    tool("cutover").assertDone("already sealed");
    tool("verify").assertEnded(3);
    tool("status").assertDone("has sealed public.item");
    for (String name : List.of("other", "test")) {
      pipeline.set("name", name);
      tool("run").assertRefused("cutover --undo");
      tool("run", "--trust-target").assertRefused("cutover --undo");
      tool("run", "--every", "1s").assertRefused("cutover --undo");
      tool("run", "--replay-quarantine").assertRefused("cutover --undo");
      tool("check").assertRefused("cutover --undo");
      tool("verify", "--repair").assertRefused("cutover --undo");
      tool("dead-letters", "--replay").assertRefused("cutover --undo");
    }
    assertThat(target.rows(ROWS)).containsExactly("1|11", "2|20");

    tool("cutover", "--undo").assertDone("Lifted the seal");
    tool("cutover", "--undo").assertDone("No mapped table is sealed");
    tool("run").assertDone();
    assertThat(target.rows(ROWS)).containsExactly("1|10");
  }

  @Test
  void onlyARunUnderASuffixThatIsNewStartsARehearsalOver() {
    queried();
    pipeline.set("group_id_suffix", "a");
    tool("run").assertDone();
    pipeline.set("group_id_suffix", "b");
    tool("cutover").assertDone();
    target.execute("insert into item values (2, 20)");

    pipeline.set("group_id_suffix", "a");
    tool("run").assertRefused("has sealed");
    pipeline.set("group_id_suffix", "c");
    tool("cutover").assertRefused("has sealed");
    tool("run", "--replay-quarantine").assertRefused("has sealed");
    assertThat(target.rows(ROWS)).hasSize(2);
    tool("run").assertDone();
    assertThat(target.rows(ROWS)).containsExactly("1|10");
    tool("verify", "--repair").assertDone();
  }

  @Test
  void noToolWritesToOrSealsATableThatAnotherPipelineHasClaimed() {
    queried();
    tool("run").assertDone();
    pipeline.set("name", "other");
    tool("run").assertDone();
    pipeline.set("name", "test");

    tool("verify", "--repair").assertRefused("pipeline other");
    tool("dead-letters", "--replay").assertRefused("pipeline other");
    tool("cutover").assertRefused("pipeline other");
    assertThat(target.rows("select pipeline, sealed from espelho.table_claims"))
        .containsExactly("other|f");
  }

  @Test
  void anUndoDoesNotTieAClaimToATableThatWasReplaced() {
    queried();
    tool("cutover").assertDone();
    target.execute(
        "alter table item rename to former; create table item (like former including all)");

    tool("cutover", "--undo").assertDone();

    assertThat(target.rows("select relation, sealed from espelho.table_claims"))
        .containsExactly("former|f");
  }

  @Test
  void aRepairUnderWayCommitsNothingOnceTheTableIsSealed() throws SQLException {
    queried();
    tool("run").assertDone();
    target.execute("update item set v = 11");
    gateWrites();
    try (Connection gate = closedGate();
        RunningCommand repair = RunningCommand.start("verify", pipeline.write(), "--repair")) {
      awaitGate(repair);
      target.execute("update espelho.table_claims set sealed = true");
      open(gate);
      repair.end().assertFailed("has sealed");
    }
    assertThat(target.rows(ROWS)).containsExactly("1|11");
  }

  @Test
  void aReplayUnderWayCommitsNothingOnceTheTableIsSealed() throws SQLException {
    TestTopic topic = streamed(CONTROL + "alter table item alter v type smallint");
    pipeline.set("on_bad_record", "dead_letter");
    topic.send("c dbo.item {\"ID\":2} {\"ID\":2,\"V\":100000}");
    RunningCommand.catchUp(pipeline).assertDone();
    tool("cutover").assertFailed("1 open dead letter");
    assertThat(target.rows("select sealed from espelho.table_claims")).containsExactly("f");
    target.execute("alter table item alter v type int");
    gateWrites();
    try (Connection gate = closedGate();
        RunningCommand replay =
            RunningCommand.start("dead-letters", pipeline.write(), "--replay")) {
      awaitGate(replay);
      target.execute("update espelho.table_claims set sealed = true");
      open(gate);
      replay.end().assertFailed("has sealed");
    }
    assertThat(target.rows(ROWS)).containsExactly("1|10");
  }

  @ParameterizedTest
  @ValueSource(strings = {"", CONTROL})
  void aRunningStreamWritesNothingAfterTheCutover(String control) {
    TestTopic topic = streamed(control);
    try (RunningCommand job = RunningCommand.start("run", pipeline.write())) {
      job.awaitThat(() -> assertThat(target.rows(ROWS)).containsExactly("1|10"));
      tool("cutover").assertDone("Ready to cut over");
      topic.send("u dbo.item {\"ID\":1} {\"ID\":1,\"V\":99}");
      job.end().assertFailed("has sealed");
    }
    RunningCommand.catchUp(pipeline).assertRefused("cutover --undo");
    tool("dead-letters", "--replay").assertRefused("cutover --undo");
    tool("cutover").assertDone("already sealed");
    assertThat(target.rows(ROWS)).containsExactly("1|10");

    tool("cutover", "--undo").assertDone();
    RunningCommand.catchUp(pipeline).assertDone();
    assertThat(target.rows(ROWS)).containsExactly("1|99");
  }

  @Test
  void aCutoverThatCannotEndTheJobsSessionLeavesNoSeal() throws SQLException {
    streamed(CONTROL);
    RunningCommand.catchUp(pipeline).assertDone();
    try (Connection superuser = target.connect();
        Statement statement = superuser.createStatement()) {
      statement.execute(
          "select pg_advisory_lock_shared("
              + AdvisoryLocks.key(new TableName("public", "item"))
              + ")");
      tool("cutover").assertFailed("may not end", "Stop the job");
    }
    assertThat(target.rows("select sealed from espelho.table_claims")).containsExactly("f");
    tool("check").assertDone();
  }

  private void queried() {
    query(ITEM + "insert into item values (1, 10)", ITEM);
    pipeline.table("public.item", "id", "item").tableSetting("public.item", "mode", "full_refresh");
  }

  private TestTopic streamed(String ddl) {
    TestTopic topic = KafkaBroker.shared().createTopic(1);
    target = PostgresServer.shared().createDatabase(ITEM + ddl);
    pipeline =
        RunningCommand.pipeline(folder)
            .from(KafkaBroker.shared(), topic)
            .to(target)
            .table("dbo.item", "ID", "item");
    topic.send("c dbo.item {\"ID\":1} {\"ID\":1,\"V\":10}");
    return topic;
  }

  /** Every write to the table waits for advisory lock 1. */
  private void gateWrites() {
    target.execute(
        """
        create function gate() returns trigger language plpgsql as $$ begin perform pg_advisory_xact_lock_shared(1); return null; end $$;
        create trigger gate after insert or update on item for each row execute function gate()""");
  }

  private Connection closedGate() throws SQLException {
    Connection gate = target.connect();
    try (Statement statement = gate.createStatement()) {
      statement.execute("select pg_advisory_lock(1)");
    }
    return gate;
  }

  private void awaitGate(RunningCommand writer) {
    writer.awaitThat(
        () ->
            assertThat(
                    target.rows(
                        "select count(*) from pg_stat_activity where datname = '$ROLE' and wait_event = 'advisory'"))
                .containsExactly("1"));
  }

  private static void open(Connection gate) throws SQLException {
    try (Statement statement = gate.createStatement()) {
      statement.execute("select pg_advisory_unlock(1)");
    }
  }
}
