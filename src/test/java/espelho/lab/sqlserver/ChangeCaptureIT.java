package espelho.lab.sqlserver;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import espelho.lab.sqlserver.engine.DatabaseBackup;
import espelho.lab.sqlserver.engine.KeyChangeOrder;
import espelho.lab.sqlserver.engine.Lsn;
import espelho.lab.sqlserver.engine.Table;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ChangeCaptureIT extends DriverFixture {
  private static final String CHANGES =
      "SELECT [__$operation], id FROM cdc.fn_cdc_get_all_changes_dbo_t(?, ?, N'all update old')";

  @Test
  void captureWaitsWhileTheJobIsStopped() throws SQLException {
    Table table = numbers(0);
    db.cdc().pause();
    db.cdc().enable(table);
    table.insert(1, 1);
    assertThat(query("SELECT id FROM t")).containsExactly("1");
    assertThat(query("SELECT COUNT(*), sys.fn_cdc_get_max_lsn() FROM cdc.dbo_t_CT"))
        .containsExactly("0|null");
    db.cdc().resume();
    await().until(() -> query("SELECT id FROM cdc.dbo_t_CT").equals(List.of("1")));
    await()
        .until(
            () ->
                !query(
                        "SELECT 1 FROM sys.dm_cdc_log_scan_sessions WHERE session_id > 0 AND empty_scan_count > 1")
                    .isEmpty());
  }

  @Test
  void anIdleDatabaseGetsEntriesWithoutATransaction() throws SQLException {
    Table table = numbers(0);
    db.cdc().enable(table);
    Lsn commit = table.insert(1, 1);
    db.cdc().scan();
    server.clock().advance(Duration.ofMinutes(6));
    await().until(() -> db.cdc().maxLsn().compareTo(commit) > 0);
    assertThat(
            query(
                "SELECT CONVERT(char(22), MAX(start_lsn), 1) FROM cdc.lsn_time_mapping WHERE tran_id <> 0x00"))
        .singleElement()
        .asString()
        .isEqualToIgnoringCase(commit.toString());
  }

  @Test
  void aRangeOutsideTheInstancesValidityIsError313() throws SQLException {
    Table table = numbers(0);
    db.cdc().enable(table);
    Lsn first = table.insert(1, 1);
    Lsn second = table.insert(2, 2);
    db.cdc().scan();
    assertThat(query(CHANGES, first, second)).containsExactly("2|1", "2|2");
    db.cdc().cleanup(second);
    assertThat(query(CHANGES, second, second)).containsExactly("2|2");
    assertThat(
            query(
                "SELECT id FROM cdc.dbo_t_CT WHERE [__$start_lsn] <= sys.fn_cdc_get_min_lsn('dbo_t')"))
        .containsExactly("2");
    assertFails(313, () -> query(CHANGES, first, second));
    assertFails(313, () -> query(CHANGES, second, new Lsn(second.position() + 1)));
  }

  @ParameterizedTest
  @CsvSource({"DELETES_FIRST, 1|1 1|2 2|2 2|3", "INTERLEAVED, 1|1 2|2 1|2 2|3"})
  void aKeyShiftComesInEitherOrder(KeyChangeOrder order, String bySequence) throws SQLException {
    Table table = numbers(2);
    db.cdc().enable(table);
    Lsn commit =
        db.transaction(
            tx ->
                tx.updateWhere(
                    table, row -> true, row -> Map.of("id", (Integer) row.get("id") + 1), order));
    db.cdc().scan();
    assertThat(query(CHANGES + " ORDER BY [__$seqval], [__$operation]", commit, commit))
        .containsExactly(bySequence.split(" "));
    assertThat(query("SELECT [__$operation], id FROM cdc.dbo_t_CT ORDER BY [__$command_id]"))
        .containsExactly("1|1", "1|2", "2|2", "2|3");
  }

  @Test
  void computedUncapturedAndUnchangedLargeColumnsAreMissingFromChangeRows() throws SQLException {
    Table table =
        db.table("dbo", "t")
            .column("id", "int")
            .column("n", "int")
            .column("big", "varchar(max)")
            .column("old", "text")
            .computed("twice", "int", row -> 2 * (Integer) row.get("n"))
            .column("secret", "int")
            .primaryKey("id")
            .create();
    table.insert(1, 1, "big", "old", 0);
    db.cdc().enable(table, "part", "id", "n", "big", "old", "twice");
    table.update(List.of(1), Map.of("secret", 1));
    table.update(List.of(1), Map.of("n", 5));
    assertThat(query("SELECT twice FROM t")).containsExactly("10");
    table.delete(1);
    db.cdc().scan();
    assertThat(
            query("SELECT [__$operation], [__$update_mask], n, big, old, twice FROM cdc.part_CT"))
        .containsExactly("3|02|1|null|null|null", "4|02|5|big|old|null", "1|1F|5|big|null|null");
    assertFails(207, () -> query("SELECT secret FROM cdc.part_CT"));
  }

  @Test
  void anInstanceFollowsWidenedColumnsAndIgnoresAddedOnes() throws SQLException {
    Table table = numbers(0);
    db.cdc().enable(table);
    table.insert(1, 1);
    table.alterColumn("n", "bigint");
    table.addColumn("added", "int");
    table.insert(2, 5_000_000_000L, 7);
    db.cdc().enable(table, "second");
    table.dropColumn("n");
    table.insert(3, 8);
    db.cdc().scan();
    assertThat(query("SELECT id, n FROM cdc.dbo_t_CT"))
        .containsExactly("1|1", "2|5000000000", "3|null");
    assertThat(query("SELECT id, n, added FROM cdc.second_CT")).containsExactly("3|null|8");
    assertThat(
            query(
                "SELECT required_column_update FROM cdc.ddl_history WHERE object_id = OBJECT_ID('cdc.dbo_t_CT')"))
        .containsExactly("1", "0", "0");
  }

  @Test
  void aRecreatedInstanceStartsAfterTheChangesItMissed() throws SQLException {
    Table table = numbers(0);
    db.cdc().enable(table);
    db.cdc().disable(table);
    Lsn missed = table.insert(1, 1);
    assertFails(208, () -> query(CHANGES, missed, missed));
    db.cdc().enable(table);
    Lsn seen = table.insert(2, 2);
    db.cdc().scan();
    assertFails(313, () -> query(CHANGES, missed, seen));
    db.cdc().disable();
    assertThat(query("SELECT is_cdc_enabled FROM sys.databases WHERE database_id = DB_ID()"))
        .containsExactly("0");
    assertFails(208, () -> query("SELECT * FROM cdc.change_tables"));
  }

  @Test
  void aRestoreForgetsLaterHistoryAndReusesItsLsns() throws SQLException {
    Table table = numbers(1);
    db.cdc().enable(table);
    DatabaseBackup backup = db.backUp();
    Lsn forgotten = table.insert(2, 2);
    db.cdc().scan();
    backup.restore();
    assertThat(table.insert(3, 3)).isEqualTo(forgotten);
    db.cdc().scan();
    assertThat(query("SELECT id FROM t")).containsExactly("1", "3");
    assertThat(query("SELECT id FROM cdc.dbo_t_CT")).containsExactly("3");
  }
}
