package espelho.ops;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import espelho.e2e.FinishedCommand;
import espelho.e2e.RunningCommand;
import espelho.lab.kafka.KafkaBroker;
import espelho.lab.kafka.TestTopic;
import espelho.lab.postgres.PostgresServer;
import espelho.lab.sqlserver.engine.Table;
import espelho.model.CheckFindings;
import espelho.ops.cutover.CatchUpCheck;
import espelho.pipeline.registry.PipelineFile;
import espelho.pipeline.source.sqlserver.SqlServerSourceType;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The source is the stand-in. */
class CutoverIT extends ToolFixture {
  private static final String NEXT =
      "select nextval('bill_id_seq'), nextval('shared'), nextval('down')";

  @Test
  void namesTheGrantsThenCatchesUpAndMovesEachSequencePastAllThatWasUsed() {
    Table bill =
        source
            .table("dbo", "bill")
            .column("ID", "int identity")
            .column("REF", "int")
            .column("DEBT", "int")
            .primaryKey("ID")
            .create();
    Table note =
        source
            .table("dbo", "note")
            .column("ID", "int default next value for [dbo].[numbers]")
            .primaryKey("ID")
            .create();
    source.sequence("numbers", 70);
    IntStream.rangeClosed(1, 5).forEach(n -> bill.insert(10 * n, -n));
    bill.delete(5);
    note.insert(60);
    Stream.of(bill, note).forEach(source.cdc()::enable);
    capture(
        """
        create sequence shared; create sequence down increment -1 minvalue -4; create sequence own; grant usage on sequence shared, down, own to $ROLE;
        create table bill (id int generated always as identity primary key, ref int default nextval('shared'), debt int default nextval('down'), audit int default nextval('own'));
        create table note (id int primary key default nextval('shared'))""");
    pipeline.table(bill, "bill").table(note, "note");

    FinishedCommand refused = tool("cutover");
    refused.assertRefused(
        "Found 3 problems", "GRANT UPDATE ON SEQUENCE \"public\".\"bill_id_seq\"");
    assertThat(target.rows("table bill")).isEmpty();

    target.execute(
        "grant update on sequence bill_id_seq, shared, down to $ROLE; insert into note values (1)");
    tool("cutover").assertRefused("no record of pipeline");
    target.execute("delete from note");
    tool("cutover").assertFailed("public.down ends before the numbers that are in use");
    assertThat(target.rows("select is_called, last_value from bill_id_seq")).containsExactly("f|1");

    target.execute("alter sequence down no minvalue");
    try (RunningCommand job = RunningCommand.start("run", pipeline.write())) {
      job.awaitThat(() -> assertThat(tool("status").output()).contains(": running"));
      try (BackgroundTraffic traffic =
          new BackgroundTraffic(n -> bill.update(List.of(1), Map.of("REF", n % 2)))) {
        tool("cutover").assertFailed("still being written");
        traffic.stop();
      }
      target.execute("update bill set ref = 0 where id = 2");
      tool("cutover").assertEnded(3, "different  id=2", "No sequence was moved");
      tool("verify", "--repair").assertDone();
      tool("cutover").assertDone("The running job has caught up", "Stop the job");
      assertThat(target.rows(NEXT)).containsExactly("6|71|-5");

      tool("cutover").assertDone("already sealed");
      bill.update(List.of(2), Map.of("REF", 21));
      bill.update(List.of(2), Map.of("REF", 20));
      job.end().assertFailed("has sealed");
    }
    tool("verify", "--repair").assertRefused("cutover --undo");
    tool("verify").assertDone();
    tool("cutover", "--undo").assertDone();
    tool("cutover").assertDone("Ready to cut over");
    assertThat(target.rows(NEXT)).as("no sequence goes back, or skips").containsExactly("7|72|-6");
  }

  @Test
  void saysThatItCannotSeeWhetherAQuerySourceIsStillWritten() {
    String table = "create table item (id int primary key);";
    query(table, table);
    pipeline.table("public.item", "id", "item");

    tool("cutover").assertDone("still being written could not be checked");
  }

  @Test
  void warnsOfACounterThatTheTargetLacksOrHasSplit() {
    query(
        "create sequence doc; create table bill (id int primary key default nextval('doc'), ref int default nextval('doc'), n serial)",
        "create table bill (id serial primary key, ref serial, n int); grant all on all sequences in schema public to $ROLE");
    pipeline.table("public.bill", "id", "bill");

    tool("cutover")
        .assertDone("The source numbers n of public.bill", "public.doc is several in the target");
  }

  @Test
  void saysTheSameOfATopicWhoseUnmappedTablesAreSkipped() {
    TestTopic topic = itemTopic("create table item (id int primary key)");
    pipeline.set("unmapped_tables", "skip");
    topic.send("c dbo.item {\"ID\":1} {\"ID\":1}");

    tool("cutover").assertDone("could not be checked, because with unmapped_tables: skip");
  }

  @Test
  void sealsNothingWhileARowWaitsForAUniqueValue() {
    TestTopic topic = itemTopic("create table item (id int primary key, code int unique)");
    pipeline.target("query_timeout_seconds", 3);
    topic.send(item("c", 1, 7), item("c", 2, 7));

    try (RunningCommand job = RunningCommand.start("run", pipeline.write())) {
      job.awaitThat(() -> assertThat(tool("status").output()).contains("wait for a unique value"));
      tool("cutover").assertFailed("is not catching up");

      topic.send(item("u", 2, 8));
      job.awaitThat(() -> assertThat(target.rows("table item")).hasSize(2));
      tool("cutover").assertDone("Ready to cut over");
    }
  }

  @Test
  void aTableWhoseChangesAreGoneIsNotTakenForOneThatStoodStill() {
    Table item = items(1);
    RunningCommand.catchUp(pipeline).assertDone();
    item.insert(2, "purged", 0);
    item.insert(3, "late", 0);
    source.cdc().scan();
    source.cdc().cleanup(source.cdc().maxLsn());

    try (InspectedPipeline inspected =
        InspectedPipeline.open(
                PipelineFile.read(Path.of(pipeline.write()), new CheckFindings()).orElseThrow(),
                new CheckFindings())
            .orElseThrow()) {
      CatchUpCheck catchUp = new SqlServerSourceType().catchUpCheck(inspected);
      assertThatThrownBy(() -> catchUp.isWrittenAfter(inspected.applied()))
          .hasMessageContaining("cannot tell what has changed");
    }
  }

  private TestTopic itemTopic(String targetSchema) {
    TestTopic topic = KafkaBroker.shared().createTopic(1);
    target = PostgresServer.shared().createDatabase(targetSchema);
    pipeline =
        RunningCommand.pipeline(folder)
            .from(KafkaBroker.shared(), topic)
            .to(target)
            .table("dbo.item", "ID", "item");
    return topic;
  }

  private static String item(String op, int id, int code) {
    return "%s dbo.item {\"ID\":%d} {\"ID\":%d,\"CODE\":%d}".formatted(op, id, id, code);
  }
}
