package espelho.ops;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import espelho.e2e.RunningCommand;
import espelho.lab.pipeline.RowComparison;
import espelho.lab.sqlserver.RequestHook;
import espelho.lab.sqlserver.engine.DatabaseBackup;
import espelho.lab.sqlserver.engine.Table;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Verify and repair with change data capture. The source is the stand-in. */
class VerifyIT extends ToolFixture {
  /** Verify's reading of a change table. The job sends it too, but only after a change. */
  private static final String READS_CHANGES = "SELECT \\[__\\$start_lsn], \\[__\\$seqval]";

  @Test
  void findsMissingExtraAndChangedRowsAndMendsOnlyThose() {
    items(25_000);
    pipeline.source("chunk_rows", 4_000);
    tool("verify").assertRefused("no record of pipeline test");
    RunningCommand.catchUp(pipeline).assertDone();
    tool("verify").assertDone("Equal: 25,000 rows in 1 table");
    target.execute(
        """
        update item set seen = 'old';
        update item set qty = null, name = name || ' ' where id = 10000;
        delete from item where id = 10001;
        insert into item values (-5, 'stray', 0)""");
    List<String> versions = target.rows("select xmin from item where id = 9999");

    tool("verify", "--table", "ITEM")
        .assertEnded(
            3,
            "extra      id=-5",
            "different  id=10000  in name, qty",
            "missing    id=10001",
            "Different: 3 rows");
    JsonNode table = json(tool("verify", "--json", "--limit", "1")).at("/tables/0");
    assertThat(table.toString())
        .contains(
            "\"missing\":1,\"extra\":1,\"different\":1",
            "\"differences\":[{\"kind\":\"extra\",\"key\":{\"id\":\"-5\"},\"columns\":[]}]");
    tool("verify", "--table", "itme").assertRefused("maps no table itme");
    tool("verify", "--repair").assertDone("Repaired 3 rows");

    assertThat(target.rows("select * from item where id in (-5, 10000, 10001) order by id"))
        .containsExactly("10000|item 10000|10000|old", "10001|item 10001|10001|new");
    assertThat(target.rows("select xmin from item where id = 9999")).isEqualTo(versions);
    tool("verify").assertDone("Equal");
  }

  @Test
  void aValueThatTheTargetsTypeHasCutIsNotEqual() {
    Table trip =
        source
            .table("dbo", "trip")
            .column("id", "int")
            .column("took", "varchar(20)")
            .primaryKey("id")
            .create();
    trip.insert(1, "1 day 02:00");
    source.cdc().enable(trip);
    capture("create table trip (id int primary key, took interval)");
    pipeline.table(trip, "trip");
    RunningCommand.catchUp(pipeline).assertDone();

    target.execute("alter table trip alter took type interval day");
    tool("verify").assertEnded(3, "unfit      id=1", "column took (interval day)");
  }

  @Test
  void withTheJobStoppedItTellsDamageFromLagAndSaysWhatItCannotKnow() {
    Table item = items(10);
    RunningCommand.catchUp(pipeline).assertDone();
    item.update(List.of(1), Map.of("QTY", 100));
    item.delete(2);
    item.insert(11, "late", 0);

    tool("verify", "--repair").assertFailed("Cannot be sure of 3 rows", "Not sure of 1 table");
    assertThat(target.rows("select sum(qty) from item")).containsExactly("55");

    target.execute("update item set qty = 0 where id = 5");
    tool("verify")
        .assertEnded(3, "different  id=5", "Cannot be sure of 3 rows", "Different: 1 row in");

    source.cdc().pause();
    server.clock().advance(Duration.ofMinutes(10));
    tool("verify", "--repair").assertFailed("nothing tells whether that is lag", "capture job");

    source.cdc().resume();
    source.cdc().cleanup(source.cdc().maxLsn());
    tool("verify", "--repair").assertFailed("Cleanup has purged them");
    assertThat(target.rows("select qty from item where id = 5")).containsExactly("0");
  }

  @Test
  void aRestoredSourceIsNeverCopiedOverTheReplica() {
    Table item = items(1);
    source.cdc().scan();
    DatabaseBackup backup = source.backUp();
    item.insert(2, "only in the replica", 0);
    RunningCommand.catchUp(pipeline).assertDone();
    backup.restore();

    tool("verify", "--repair").assertFailed("restored from a backup");

    assertThat(target.rows("select id from item")).hasSize(2);
  }

  @Test
  void rowsThatNeverStandStillRaiseNoFalseAlarmAndHideNoDamage() {
    Table item = items(3_000);
    pipeline.source("chunk_rows", 500);
    try (RunningCommand job = runUntilStreaming();
        BackgroundTraffic traffic =
            new BackgroundTraffic(
                n ->
                    source.transaction(
                        tx -> {
                          tx.update(item, List.of(1), Map.of("QTY", n));
                          tx.update(item, List.of(2), Map.of("QTY", n % 2));
                          tx.update(
                              item,
                              List.of(n % 2 == 0 ? 3 : 9_999),
                              Map.of("ID", n % 2 == 0 ? 9_999 : 3));
                          tx.insert(item, 10_000 + n, "queued", 0);
                          if (n > 0) {
                            tx.delete(item, 9_999 + n);
                          }
                        }))) {
      for (int round = 0; round < 4; round++) {
        tool("verify").assertDone("Equal");
      }
      target.execute(
          """
          create function skew() returns trigger language plpgsql as 'begin new.name = ''skewed''; return new; end';
          create trigger skew before update on item for each row when (new.id = 1) execute function skew()""");
      job.awaitThat(
          () ->
              assertThat(target.rows("select name from item where id = 1"))
                  .containsExactly("skewed"));
      tool("verify", "--repair")
          .assertEnded(3, "different  id=1", "Look for a trigger", "Different: 1 row in");
      traffic.stop();
    }
  }

  /**
   * The three readings of the change table: to confirm a difference, just before the lock, and
   * under it.
   */
  @Test
  void aRepairNeverUndoesAChangeThatOvertakesItAtAnyPoint() {
    Table item = items(10);
    try (RunningCommand job = runUntilStreaming()) {
      for (int reading = 1; reading <= 3; reading++) {
        int updated = 2 * reading;
        int deleted = updated + 1;
        target.execute(
            "update item set qty = -1 where id = "
                + updated
                + "; delete from item where id = "
                + deleted);
        String applied = "select from item where id = " + updated + " and qty = 777";
        AtomicInteger left = new AtomicInteger(reading);
        try (RequestHook hook =
            server.afterEach(
                READS_CHANGES,
                () -> {
                  if (left.decrementAndGet() == 0) {
                    source.transaction(
                        tx -> {
                          tx.update(item, List.of(updated), Map.of("QTY", 777));
                          tx.delete(item, deleted);
                        });
                    job.awaitThat(
                        () ->
                            assertThat(
                                    target.rows(
                                        applied
                                            + " union all select from pg_locks where not granted and relation = 'item'::regclass"))
                                .isNotEmpty());
                  }
                })) {
          tool("verify", "--repair", "--limit", "0")
              .assertDone(reading < 3 ? "Left 2 rows to a newer change" : "Repaired 2 rows");
          assertThat(hook.fired()).isGreaterThanOrEqualTo(reading);
        }
        job.awaitThat(() -> assertThat(target.rows(applied)).hasSize(1));
        assertThat(RowComparison.of(item.rows(), target, "item").isEqual())
            .as("overtaken after reading %d", reading)
            .isTrue();
      }
    }
  }

  @Test
  void anInactiveRowCountsAsAbsentAndAHistoryHasNothingToCompare() {
    Table item = items(4);
    Table log =
        source
            .table("dbo", "log")
            .column("ID", "int identity")
            .column("N", "int not null")
            .primaryKey("ID")
            .create();
    source.cdc().enable(log);
    capture("grant create on schema public to $ROLE");
    pipeline
        .table(item, "item")
        .tableSetting("dbo.item", "mode", "soft_delete")
        .table(log, "log")
        .tableSetting("dbo.log", "mode", "history");
    tool("init", "--create-tables").assertDone("Created 2 tables");
    RunningCommand.catchUp(pipeline).assertDone();
    target.execute(
        """
    insert into item values (7, 'gone', 0, false, now()), (8, 'stray', 0, true, null);
    update item set is_active = false, deleted_at = now() where "ID" = 2""");

    tool("verify", "--repair")
        .assertDone(
            "missing    ID=2", "extra      ID=8", "Repaired 2 rows", "Mode history keeps events");

    assertThat(
            target.rows(
                "select \"ID\" from item where is_active = (deleted_at is null) and not is_active order by 1"))
        .containsExactly("7", "8");
    tool("verify").assertDone("Equal: 4 rows in 1 table");
  }

  @Test
  void theServersNeedNotSortAlikeAndOnlyColumnsThatTheSourceFillsCount() {
    Table tag =
        source
            .table("dbo", "Tag")
            .column("Word", "varchar(20)")
            .column("Ref", "uniqueidentifier")
            .column("Secret", "int")
            .column("Code", "char(4)")
            .column("Slot", "int")
            .column("Size", "int")
            .primaryKey("Word", "Ref")
            .create();
    Random random = new Random(7);
    source.transaction(
        tx ->
            IntStream.range(0, 300)
                .forEach(
                    n ->
                        tx.insert(
                            tag,
                            List.of("a", "B", "é", "Z_").get(n % 4) + n / 40,
                            new UUID(random.nextLong(), random.nextLong()),
                            n,
                            "x",
                            n,
                            n)));
    source.cdc().enable(tag);
    capture(
        """
        create table tag (ref uuid, code char(6), word text collate "C", secret int, slot int unique, size int generated always as (1) stored, unique (ref, word))""");
    pipeline
        .table(tag, "tag")
        .tableSetting("dbo.Tag", "exclude_columns", List.of("Secret"))
        .source("chunk_rows", 25);
    RunningCommand.catchUp(pipeline).assertDone();
    target.execute("update tag set secret = 1");
    tool("verify").assertDone("Equal: 300 rows");

    target.execute(
        """
        update tag set word = 'A0' where slot = 0;
        update tag set slot = -slot where slot in (1, 2); update tag set slot = 3 + slot where slot < 0;
        update tag set code = 'bad' where slot in (5, 6);
        alter table tag add check (slot <> 5 or code = 'bad');
        insert into tag (word) values ('keyless')""");
    tool("verify", "--repair")
        .assertEnded(
            3,
            "word=A0",
            "word=a0",
            "NULL in their key",
            "Repaired 6 rows",
            "check constraint",
            "1 row in 1 table could not be repaired");

    target.execute(
        "alter table tag drop constraint tag_check; alter table tag alter slot type numeric(2) using case when slot < 100 then slot end");
    tool("verify", "--repair")
        .assertEnded(
            3,
            "unfit",
            "column slot (numeric(2,0))",
            "Repaired 1 row",
            "200 rows in 1 table could not");
  }
}
