package espelho.query;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.sqlserver.SqlServerStandIn;
import espelho.lab.sqlserver.engine.Database;
import espelho.lab.sqlserver.engine.DatabaseBackup;
import espelho.lab.sqlserver.engine.OpenTransaction;
import espelho.lab.sqlserver.engine.Table;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** These run against the lab's SQL Server stand-in, not a real SQL Server. */
class SqlServerQueryIT extends QueryFixture {
  private final SqlServerStandIn server = SqlServerStandIn.start();
  private final Database erp = server.createDatabase("my;erp");

  private Table given(String type, String target) {
    given("create table evt (id int primary key, v text" + target + ")");
    pipeline
        .source(
            "url",
            "jdbc:sqlserver://%s:%s;databaseName={my;erp};encrypt=false;"
                .formatted(SqlServerStandIn.HOST, server.port()))
        .source("user", SqlServerStandIn.USER)
        .source("password", pipeline.secret("erp", SqlServerStandIn.PASSWORD));
    return erp.table("dbo", "evt")
        .column("ID", "int")
        .column("V", "nvarchar(10)")
        .column("At", type)
        .primaryKey("ID")
        .create();
  }

  @AfterEach
  void everyStatementWasUnderstood() {
    server.close();
    assertThat(server.unknownStatements()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "datetime2(7),      2026-01-01T10:00:00.1234566,       2026-01-01T10:00:00.1234567,       2026-01-01T10:00:00.1234568, 2026-01-01T10:00:00.1234568",
    "datetime,          2026-01-01T10:00:00.003,           2026-01-01T10:00:00.007,           2026-01-01T10:00:00.013,     2026-01-01T10:00:00.013",
    "datetimeoffset(7), 2026-01-01T12:00:00.0000001+03:00, 2026-01-01T09:00:00.0000002+00:00, 2026-01-01T07:00:00-03:00,   2026-01-01T10:00:00Z",
    "'decimal(38,1)',   9.5,                               12345678901234567890123456.1,      12345678901234567890123456.2, 12345678901234567890123456.2",
    "varchar(5),        a,                                 B,                                 c,                           c"
  })
  void aWatermarkKeepsEveryDigitAndItsTies(
      String type, String before, String mark, String after, String saved) {
    Table events = given(type, "");
    map("dbo.evt", "id", "watermark_columns: [at]");
    events.insert(1, "first", mark);
    run().assertDone();
    events.insert(0, "behind", before);
    events.insert(2, "tie", mark);
    events.insert(3, "after", after);

    run().assertDone("3 read");
    expectIds(1, 2, 3);
    expectWatermark(saved);
  }

  @Test
  void appendWithoutAKeyCountsRowsThatDifferOnlyInTheSeventhDigit() {
    Table events = given("datetime2(7)", ", at timestamp");
    db.execute("alter table evt drop id");
    map("dbo.evt", "id", "mode: append, watermark_columns: [at], exclude_columns: [ID]");
    pipeline.withoutTableSetting("dbo.evt", "primary_key");
    events.insert(1, "a", "2026-01-01T10:00:00.1234561");
    events.insert(2, "b", "2026-01-01T10:00:00.1234562");
    run().assertDone();
    events.insert(3, "a", "2026-01-01T10:00:00.1234563");

    run().assertDone("1 inserted");
    expect("select v from evt order by 1", "a", "a", "b");
  }

  @Test
  void aHashedKeyNeverBoundsARange() {
    Table events = given("nvarchar(100)", ", at char(64)");
    db.execute("alter table evt alter id type text");
    pipeline.source("chunk_rows", 1000).set("mask_key", pipeline.secret("key", "k".repeat(32)));
    map("dbo.evt", "id", "masks: {id: hash, at: hash}");
    erp.transaction(tx -> IntStream.range(0, 2500).forEach(id -> tx.insert(events, id, "v", "at")));
    List<String> statements = server.recordStatements();

    assertThat(run().assertDone("2,500 inserted").output()).doesNotContain("is only");
    assertThat(statements)
        .filteredOn(sql -> sql.contains("FROM [dbo].[evt]"))
        .isNotEmpty()
        .noneMatch(sql -> sql.contains("WHERE"));
  }

  @Test
  void aRowversionWaitsForOpenTransactionsAndNoticesARestore() {
    Table events = given("rowversion", ", at bigint");
    map("dbo.evt", "id", "watermark_columns: [at]");
    events.insert(1, "first");
    DatabaseBackup backup = erp.backUp();
    OpenTransaction late = erp.begin();
    events.insert(3, "overtakes");
    run().assertDone();
    expectIds(1);

    late.commit(transaction -> transaction.insert(events, 2, "late"));
    events.update(List.of(1), Map.of("V", "changed"));
    run().assertDone();
    expect("select id, v from evt order by at", "2|late", "3|overtakes", "1|changed");

    backup.restore();
    run().assertFailed("restored or replaced", "load_suffix");
  }

  @Test
  void aCompositeWatermarkSurvivesQuarantineAndAFailedRun() {
    Table events = given("datetime2(7)", " check (v <> 'bad')");
    map(
        "dbo.evt",
        "id",
        "watermark_columns: [at, id], filter: \"[V] <> 'draft' OR V IS NULL\", quality: {not_null: [v], on_fail: quarantine}");
    events.insert(9, "a", "2026-01-01T00:00:00.0000001");
    events.insert(1, "draft", "2026-01-01T00:00:00.0000001");
    events.insert(2, null, "2026-06-01T00:00:00");
    events.insert(3, "no mark", null);
    run().assertDone("1 quarantined");
    expectWatermark("2026-01-01T00:00:00.0000001, 9");

    events.insert(8, "behind", "2026-01-01T00:00:00.0000001");
    events.insert(10, "bad", "2026-01-01T00:00:00.0000001");
    run().assertFailed("check constraint");
    events.update(List.of(10), Map.of("V", "mended"));
    run().assertDone("1 of the source's rows have a NULL");
    expectIds(3, 9, 10);
  }

  @Test
  void windowsAndCatchUpsCutAtTheSourcesLocalTime() {
    Table events = given("datetime2(7)", ", at timestamptz");
    pipeline.set("source_time_zone", "-03:00");
    List<String> times =
        List.of(
            "2025-12-31T20:59:59.9999999",
            "2025-12-31T21:00:00",
            "2026-01-02T20:59:59.9999999",
            "2026-01-02T21:00:00");
    IntStream.range(0, 4).forEach(id -> events.insert(id, "v", times.get(id)));
    String days =
        "{column: at, start: '2026-01-01T00:00:00Z', end: '2026-01-03T00:00:00Z', interval: 1 day}";
    map("dbo.evt", "id", "execution: {window: " + days + "}");
    run().assertDone();
    expectIds(1, 2);
    expect("select * from espelho.ctrl_ingestion_state");

    map("dbo.evt", "id", "execution: {catchup: " + days + "}");
    run().assertDone();
    expectWatermark("2026-01-02T20:59:59.9999999");
  }

  @Test
  void aSnapshotIsOneStatementWhereTheDatabaseKeepsVersionsAndKeyRangesElsewhere() {
    Table events = given("int", ", is_active boolean, deleted_at timestamptz");
    erp.transaction(
        transaction ->
            IntStream.range(0, 1000).forEach(id -> transaction.insert(events, id, "v", id)));
    pipeline.source("chunk_rows", 250);
    map("dbo.evt", "id", "mode: snapshot_reconcile_soft_delete, exclude_columns: [at]");
    List<String> statements = server.recordStatements();
    run().assertDone("1,000 inserted", "SET ALLOW_SNAPSHOT_ISOLATION ON");
    assertThat(statements).filteredOn(sql -> sql.contains("SELECT [ID], [V]")).hasSize(4);

    erp.allowSnapshotIsolation();
    events.delete(500);
    List<String> later = server.recordStatements();
    assertThat(run().assertDone("999 read", "1 deleted").output())
        .doesNotContain("ALLOW_SNAPSHOT_ISOLATION");
    assertThat(later).filteredOn(sql -> sql.contains("SELECT [ID], [V]")).hasSize(1);
    assertThat(later).contains("SET TRANSACTION ISOLATION LEVEL SNAPSHOT");
  }

  @Test
  void aConnectionLostInMidReadPublishesNothing() {
    Table events = given("int", "");
    events.insert(1, "v", 1);
    map("dbo.evt", "id", "mode: full_refresh, exclude_columns: [at]");
    db.execute("insert into evt values (9)");
    server.beforeNext("SELECT \\[ID\\], \\[V\\]", server::cutConnections);

    run().assertFailed("While reading dbo.evt", "source.url");
    expectIds(9);
  }

  @Test
  void startingOverKeepsARowThatLiesAboveTheCeiling() {
    Table events = given("rowversion", "");
    map("dbo.evt", "id", "watermark_columns: [at]");
    events.insert(1, "first");
    events.insert(2, "second");
    run().assertDone();
    OpenTransaction late = erp.begin();
    events.update(List.of(1), Map.of("V", "changed"));
    map("dbo.evt", "id", "watermark_columns: [at], load_suffix: '2'");
    run().assertDone();
    expect("select id, v from evt order by id", "1|changed", "2|second");

    late.commit(transaction -> transaction.insert(events, 3, "late"));
    run().assertDone();
    expectIds(1, 2, 3);
  }
}
