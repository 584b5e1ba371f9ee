package espelho.ops;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import espelho.commit.store.Marker;
import espelho.commit.store.MarkerStore;
import espelho.commit.store.ReplicaState;
import espelho.config.PipelineSettings;
import espelho.connector.postgres.PostgresTarget;
import espelho.connector.postgres.check.PostgresTargetCheck;
import espelho.e2e.RunningCommand;
import espelho.lab.kafka.KafkaBroker;
import espelho.lab.kafka.TestTopic;
import espelho.lab.postgres.PostgresServer;
import espelho.lab.sqlserver.engine.DatabaseBackup;
import espelho.lab.sqlserver.engine.Table;
import espelho.model.CheckFindings;
import espelho.ops.status.PipelineStatus;
import espelho.pipeline.registry.PipelineFile;
import espelho.pipeline.registry.PipelineTypes;
import espelho.state.directory.StateDirectory;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;
import org.junit.jupiter.api.Test;

/** A SQL Server source here is the stand-in. */
class StatusIT extends ToolFixture {
  @Test
  void tellsRunningFromStalledAndStoppedAndCountsDownToRetention() throws SQLException {
    Table item = items(3);
    source.cdc().retention(Duration.ofDays(3));
    pipeline.target("flush_seconds", 1);
    tool("status").assertDone("not started", "waiting");

    try (RunningCommand job = runUntilStreaming()) {
      assertThat(status().toString())
          .contains("\"state\":\"running\"", "\"phase\":\"streaming\",\"loaded\":3");
      source.cdc().pause();
      server.clock().advance(Duration.ofMinutes(10));
      tool("status").assertDone(": stalled", "capture job is not running", "Lag: unknown");
      source.cdc().resume();
      job.stop().assertDone();
    }

    item.insert(4, "late", 0);
    source.cdc().scan();
    server.clock().advance(Duration.ofHours(50));
    source.cdc().scan();
    tool("status").assertDone(": stopped", "Lag: 2 d 2 h", "Until retention overtakes it: 21 h");
    assertThat(status().at("/tables/0/lag_seconds").asDouble()).isBetween(50 * 3600.0, 51 * 3600.0);

    item.insert(5, "later", 0);
    source.cdc().scan();
    source.cdc().cleanup(source.cdc().maxLsn());
    tool("status").assertDone("position lost", "overtakes it: 0.0 s");

    pipeline.target("database", "no_such_database");
    tool("status").assertFailed(": unknown", "position lost");
  }

  @Test
  void aJobThatHoldsItsLocksAndCommitsNothingIsStalled() throws Exception {
    Table item = items(1);
    RunningCommand.catchUp(pipeline).assertDone();
    item.insert(2, "waiting", 0);
    source.cdc().scan();
    server.clock().advance(Duration.ofMinutes(5));
    source.cdc().scan();
    PipelineSettings read =
        PipelineFile.read(Path.of(pipeline.write()), new CheckFindings()).orElseThrow();
    PostgresTarget stuck =
        new PostgresTarget(
            read.postgres(),
            PostgresTargetCheck.run(read.postgres(), read.tables(), new CheckFindings()).bindings(),
            "test",
            null);
    stuck.acquire("stuck");

    assertThat(PipelineTypes.resolve(read).status(Instant.now()).state())
        .isEqualTo(PipelineStatus.State.RUNNING);
    assertThat(
            PipelineTypes.resolve(read).status(Instant.now().plus(Duration.ofMinutes(5))).state())
        .isEqualTo(PipelineStatus.State.STALLED);
    stuck.release();
  }

  @Test
  void aTopicsLagIsTheAgeOfItsOldestUnappliedMessageAndItsCutoverComparesNothing() {
    TestTopic topic =
        KafkaBroker.shared()
            .createTopic("status-" + UUID.randomUUID(), 1, Map.of("retention.ms", "7200000"));
    target =
        PostgresServer.shared()
            .createDatabase(
                "create table item (id serial primary key); grant update on sequence item_id_seq to $ROLE");
    pipeline =
        RunningCommand.pipeline(folder)
            .from(KafkaBroker.shared(), topic)
            .to(target)
            .table("dbo.item", "ID", "item");
    topic.send("c dbo.item {\"ID\":41} {\"ID\":41}");
    tool("cutover").assertDone("the rows were not compared");
    assertThat(target.rows("select nextval('item_id_seq')")).containsExactly("42");
    tool("status").assertDone("Lag: 0.0 s", "overtakes it: 2 h 0 min");

    topic.send("c dbo.item {\"ID\":50} {\"ID\":50}");
    JsonNode behind = status();
    assertThat(behind.get("lag_seconds").asDouble()).isPositive();
    assertThat(
            behind.get("lag_seconds").asDouble()
                + behind.get("retention_headroom_seconds").asDouble())
        .isBetween(7199.9, 7200.1);
    topic.expireBefore(0, 2);
    tool("status").assertDone("position lost");
  }

  @Test
  void anOpenDeadLetterShowsAndHoldsBackACutover() {
    TestTopic topic = KafkaBroker.shared().createTopic(1);
    target =
        PostgresServer.shared()
            .createDatabase(
                "create table item (id serial primary key, code varchar(3)); grant update on sequence item_id_seq to $ROLE; create schema espelho authorization $ROLE");
    pipeline =
        RunningCommand.pipeline(folder)
            .from(KafkaBroker.shared(), topic)
            .to(target)
            .table("dbo.item", "ID", "item")
            .set("on_bad_record", "dead_letter");
    topic.send("c dbo.item {\"ID\":7} {\"ID\":7,\"CODE\":\"long\"}");

    tool("cutover").assertFailed("1 open dead letter. No sequence was moved");
    tool("status").assertDone("INCOMPLETE");
    assertThat(status().get("open_dead_letters").asLong()).isOne();

    target.execute("alter table item alter code type text");
    tool("dead-letters", "--replay").assertDone();
    assertThat(status().get("open_dead_letters").asLong()).isZero();
    tool("cutover").assertDone();
    assertThat(target.rows("select nextval('item_id_seq')")).containsExactly("8");
  }

  @Test
  void aRestoredSourceHasLostThePosition() {
    Table item = items(1);
    source.cdc().scan();
    DatabaseBackup backup = source.backUp();
    item.insert(2, "only in the replica", 0);
    RunningCommand.catchUp(pipeline).assertDone();
    backup.restore();

    tool("status").assertDone("position lost", "Lag: unknown");
  }

  @Test
  void aTableThatWasReplacedHasLostThePosition() throws Exception {
    Table item = items(1);
    Table other = source.table("dbo", "other").column("ID", "int").primaryKey("ID").create();
    source.cdc().enable(other);
    RunningCommand.catchUp(pipeline).assertDone();
    // The same name now means another object, whose capture instance is old enough.
    MarkerStore markers = StateDirectory.of(pipeline.stateDir().toString(), "test").markers();
    ReplicaState replica = markers.read().orElseThrow().replica();
    Map<String, String> identity = new HashMap<>(replica.sourceIdentity());
    identity.compute(
        "dbo/item",
        (key, origin) -> origin.replaceFirst("^" + item.objectId(), "" + other.objectId()));
    PipelineSettings read =
        PipelineFile.read(Path.of(pipeline.write()), new CheckFindings()).orElseThrow();
    Marker marker = markers.read().orElseThrow();
    markers.write(
        new Marker(
            marker.owner(),
            marker.epoch() + 1,
            marker.retiredSuffixes(),
            new ReplicaState(
                replica.suffix(),
                replica.generation(),
                replica.lineage(),
                replica.restorePoints(),
                identity,
                replica.progress(),
                replica.server(),
                replica.tables(),
                replica.stats(),
                ReplicaState.UNRECORDED)));

    assertThat(PipelineTypes.resolve(read).status(Instant.now()).tables().get(0).phase())
        .isEqualTo("position lost");
  }

  @Test
  void aStagedLoadIsNotStreamingUntilItIsPublished() {
    items(0);
    target.execute("insert into item values (1); create schema espelho authorization $ROLE");
    pipeline.tableSetting("dbo.item", "initial_load", "staged");
    RunningCommand.catchUp(pipeline).assertFailed("allow_empty");

    tool("status").assertDone("publishing", "Lag: unknown");
  }

  @Test
  void aTableThatIsMappedToAnotherTargetIsWaiting() {
    items(1);
    RunningCommand.catchUp(pipeline).assertDone();
    target.execute("create table other (like item including all); grant all on other to $ROLE");
    pipeline.tableSetting("dbo.item", "target_table", "other");

    tool("status").assertDone("waiting", "Lag: unknown", "was loaded into public.item");
  }

  private JsonNode status() {
    return json(tool("status", "--json"));
  }
}
