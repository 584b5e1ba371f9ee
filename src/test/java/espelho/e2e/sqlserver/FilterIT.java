package espelho.e2e.sqlserver;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.e2e.FinishedCommand;
import espelho.e2e.RunningCommand;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** One tenant's rows, from tables in which every tenant has the same ids. */
class FilterIT extends ScenarioFixture {
  private static final String FILTER = "Tenant = 7 -- ours?";
  private static final int IDS = 6;

  /** By table, its key at the source: a composite one, a surrogate, or none. */
  private static final Map<String, String> SOURCE_KEYS =
      Map.of(
          "composite",
          ", PRIMARY KEY (Tenant, Id)",
          "surrogate",
          ", PRIMARY KEY (Serial)",
          "heap",
          "");

  private static final Map<String, String> MODE_COLUMNS =
      Map.of(
          "upsert", "primary key (id)",
          "soft_delete",
              "primary key (id), is_active boolean not null default true, deleted_at timestamptz",
          "history", "_op text, _position text primary key, _changed_at timestamptz");

  private static final Map<String, String> CURRENT_ROWS =
      Map.of(
          "upsert", "%s",
          "soft_delete", "%s where is_active",
          "history",
              "(select distinct on (id) * from %s order by id, _position desc) last where _op <> 'd'");

  private final Random random = new Random(17);

  @Test
  void randomTransactionsDuringAndAfterTheLoadLeaveExactlyTheMatchingRows() throws Exception {
    List<String> tables = new ArrayList<>();
    for (String shape : SOURCE_KEYS.keySet().stream().sorted().toList()) {
      for (String mode : MODE_COLUMNS.keySet().stream().sorted().toList()) {
        tables.add(shape + "_" + mode);
        create(shape + "_" + mode, SOURCE_KEYS.get(shape), mode);
      }
    }
    pipeline.source("chunk_rows", 2);

    try (RunningCommand run = RunningCommand.start("run", pipeline.write())) {
      for (int round = 0; round < 6; round++) {
        for (int i = 0; i < 10; i++) {
          tables.forEach(this::randomTransaction);
        }
        run.awaitThat(
            () -> {
              for (String table : tables) {
                String current = CURRENT_ROWS.get(table.split("_", 2)[1]).formatted(table);
                assertThat(replica.rows("select id, n, body from " + current))
                    .as(table)
                    .containsExactlyInAnyOrderElementsOf(matchingRows(table));
              }
            });
      }
      run.stop().assertDone();
    }
  }

  @Test
  void toolsSeeOnlyTheMatchingRowsAndRefuseAnotherFilter() {
    create("doc", SOURCE_KEYS.get("surrogate"), "upsert");
    source.execute("DELETE dbo.doc WHERE Tenant = 7 AND Id > 2");
    RunningCommand.catchUp(pipeline).assertDone();

    source.execute(
        "DELETE dbo.doc WHERE Tenant = 8 AND Id = 1; UPDATE dbo.doc SET N = 99999 WHERE Tenant = 9");
    command("verify").assertDone();
    assertThat(command("status", "--json").output())
        .contains("\"lag_seconds\" : 0.000")
        .doesNotContainPattern("\"lag_seconds\" : (?!0\\.000)");

    replica.execute("insert into doc values (5, 0, 'body')");
    command("verify").assertEnded(3, "extra      id=5");
    pipeline.tableSetting("dbo.doc", "filter", "Tenant = 8");
    command("verify", "--repair").assertRefused("filter has changed", "load_suffix");
    assertRows("doc", "0|0|body", "1|0|body", "2|0|body", "5|0|body");
    pipeline.tableSetting("dbo.doc", "filter", FILTER);
    command("verify", "--repair");
    assertRows("doc", "0|0|body", "1|0|body", "2|0|body");

    // Its last change is a before image alone, which tells verify that the row is only late to go.
    source.execute("UPDATE dbo.doc SET Tenant = 6 WHERE Tenant = 7 AND Id = 2");
    command("verify").assertFailed("1 row with changes that the job has not applied");
    RunningCommand.catchUp(pipeline).assertDone();
    assertRows("doc", "0|0|body", "1|0|body");

    // Once the tables are sealed, cutover only looks for later writes.
    command("cutover").assertDone();
    source.execute("DELETE dbo.doc WHERE Tenant = 8");
    assertThat(command("cutover").output()).doesNotContain("still being written");
    source.execute("DELETE dbo.doc WHERE Tenant = 7");
    assertThat(command("cutover").output()).contains("still being written");
  }

  private FinishedCommand command(String name, String... flags) {
    return RunningCommand.start(
            Stream.concat(Stream.of(name, pipeline.write()), Stream.of(flags))
                .toArray(String[]::new))
        .end();
  }

  private void create(String table, String sourceKey, String mode) {
    source.execute(
        """
        CREATE TABLE dbo.%1$s (Serial int IDENTITY NOT NULL, Tenant int NOT NULL, Id int NOT NULL, N int, Body nvarchar(max)%2$s);
        INSERT dbo.%1$s (Tenant, Id, N, Body) SELECT 7 + value %% 3, value / 3, 0, 'body' FROM GENERATE_SERIES(0, %3$s);
        """
            .formatted(table, sourceKey, 3 * IDS - 1));
    mirror("dbo." + table, "Id", table, "id int, n smallint, body text, " + MODE_COLUMNS.get(mode));
    pipeline
        .tableSetting("dbo." + table, "mode", mode)
        .tableSetting("dbo." + table, "filter", FILTER)
        .tableSetting("dbo." + table, "exclude_columns", List.of("Tenant", "Serial"));
  }

  /** Each statement keeps (Tenant, Id) unique. */
  private void randomTransaction(String table) {
    StringBuilder statements = new StringBuilder();
    for (int left = random.nextInt(4); left >= 0; left--) {
      String statement =
          switch (random.nextInt(7)) {
            case 0, 1 ->
                "IF NOT EXISTS (SELECT 1 FROM %1$s WHERE Tenant = %2$s AND Id = %3$s) INSERT %1$s (Tenant, Id, N, Body) VALUES (%2$s, %3$s, %4$s, 'new %4$s');";
            case 2 -> "DELETE %1$s WHERE Tenant = %2$s AND Id = %3$s;";
            case 3 -> "UPDATE %1$s SET N = %4$s WHERE Id >= %3$s;";
            case 4 -> "UPDATE %1$s SET Id = (Id + 1) %% " + IDS + " WHERE Tenant = %2$s;";
            case 5 -> "UPDATE %1$s SET Tenant = 7 + (Tenant + %4$s) %% 3 WHERE Id <= %3$s;";
            default ->
                "UPDATE %1$s SET Tenant = 16 - Tenant, Id = (Id + %4$s) %% "
                    + IDS
                    + ", Body = 'moved %4$s';";
          };
      statements.append(
          statement.formatted(
              "dbo." + table, 7 + random.nextInt(3), random.nextInt(IDS), random.nextInt(3)));
    }
    source.commit(statements.toString());
  }

  private List<String> matchingRows(String table) throws SQLException {
    List<String> rows = new ArrayList<>();
    try (Statement query = source.admin().createStatement();
        ResultSet row =
            query.executeQuery("SELECT Id, N, Body FROM dbo." + table + " WHERE Tenant = 7")) {
      while (row.next()) {
        rows.add(row.getInt(1) + "|" + row.getInt(2) + "|" + row.getString(3));
      }
    }
    return rows;
  }
}
