package espelho.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import espelho.lab.pipeline.EspelhoLauncher;
import espelho.lab.pipeline.PipelineYaml;
import espelho.lab.pipeline.RowComparison;
import espelho.lab.postgres.PostgresServer;
import espelho.lab.postgres.TestDatabase;
import espelho.lab.sqlserver.SqlServerStandIn;
import espelho.lab.sqlserver.engine.Database;
import espelho.lab.sqlserver.engine.KeyChangeOrder;
import espelho.lab.sqlserver.engine.Table;
import espelho.lab.sqlserver.engine.TableBuilder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The Chinook sample database, from the stand-in through the built jar into PostgreSQL. */
class ChinookIT {
  private static final Path DATA =
      EspelhoLauncher.root()
          .resolve(System.getProperty("espelho.chinook", "../shared/data/chinook"));

  private final Map<String, Table> tables = new LinkedHashMap<>();

  @BeforeEach
  void needsTheSample() {
    assumeTrue(
        Files.isDirectory(DATA),
        () -> "Chinook is not in " + DATA + ". Name its folder with -Despelho.chinook.");
  }

  @Test
  void chinookComparesEqualAfterItsLoadAndAfterChanges(@TempDir Path folder) throws IOException {
    TestDatabase replica =
        PostgresServer.shared().createDatabase(Files.readString(DATA.resolve("target.sql")));
    try (SqlServerStandIn server = SqlServerStandIn.start()) {
      Database chinook = server.createDatabase("Chinook");
      readData().forEach((name, rows) -> tables.put(name, create(chinook, name, rows)));
      assertThat(tables.values().stream().mapToInt(Table::rowCount).sum()).isEqualTo(15_607);
      PipelineYaml pipeline =
          Run.pipeline(folder)
              .set("column_naming", "snake_case")
              .from(server, chinook)
              .source("chunk_rows", 1_000)
              .to(replica);
      tables.values().forEach(table -> pipeline.table(table, targetOf(table)));

      try (Run run = Run.startJar("", "run", pipeline.write())) {
        tables.values().forEach(table -> run.awaitOutput(table.name() + ": streaming"));
        assertEqual(replica);

        change(chinook);
        run.awaitThat(() -> assertThat(replica.rows("select * from genre")).hasSize(26));
        run.stop().assertDone();
      }
      assertEqual(replica);
      assertThat(server.unknownStatements()).isEmpty();
    }
  }

  @Test
  void initThenRunReplicatesChinookWithNoHandEdits(@TempDir Path folder) throws IOException {
    TestDatabase replica =
        PostgresServer.shared().createDatabase("grant create on schema public to $ROLE");
    try (SqlServerStandIn server = SqlServerStandIn.start()) {
      Database chinook = server.createDatabase("Chinook");
      readData().forEach((name, rows) -> tables.put(name, create(chinook, name, rows)));
      String file =
          Run.pipeline(folder)
              .set("column_naming", "snake_case")
              .from(server, chinook)
              .to(replica)
              .write();

      Run.start("init", file, "--create-tables").end().assertDone("Added 11 tables");
      Run.start("run", file, "--until-caught-up").end().assertDone();

      assertEqual(replica);
      Run.start("verify", file).end().assertDone("Equal: 15,607 rows in 11 tables");
    }
  }

  /** A price rise, a refund, a playlist under a new key, and last of all a new genre. */
  private void change(Database chinook) {
    chinook.transaction(
        tx ->
            tx.updateWhere(
                tables.get("Track"),
                track -> track.get("GenreId").equals(1),
                track -> Map.of("UnitPrice", "1.29", "Name", "¡" + track.get("Name")),
                KeyChangeOrder.INTERLEAVED));
    chinook.transaction(
        tx -> {
          for (String name : List.of("InvoiceLine", "Invoice")) {
            tx.deleteWhere(tables.get(name), row -> (Integer) row.get("InvoiceId") % 7 == 0);
          }
        });
    chinook.transaction(
        tx -> {
          for (String name : List.of("Playlist", "PlaylistTrack")) {
            tx.updateWhere(
                tables.get(name),
                row -> row.get("PlaylistId").equals(5),
                row -> Map.of("PlaylistId", 50),
                KeyChangeOrder.DELETES_FIRST);
          }
        });
    tables.get("Customer").update(List.of(1), Collections.singletonMap("Company", null));
    tables.get("Genre").insert(26, "Forró");
  }

  private void assertEqual(TestDatabase replica) {
    assertThat(tables.values())
        .map(table -> RowComparison.of(table.rows(), replica, targetOf(table)))
        .hasSize(11)
        .allMatch(RowComparison::isEqual);
  }

  private static Map<String, List<Map<String, Object>>> readData() throws IOException {
    return new ObjectMapper()
        .enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
        .readValue(DATA.resolve("ChinookData.json").toFile(), new TypeReference<>() {});
  }

  private static Table create(Database chinook, String name, List<Map<String, Object>> rows) {
    TableBuilder definition = chinook.table("dbo", name);
    rows.get(rows.size() - 1)
        .forEach((column, value) -> definition.column(column, typeOf(column, value)));
    Table table =
        (name.equals("PlaylistTrack")
                ? definition.primaryKey("PlaylistId", "TrackId")
                : definition.primaryKey(name + "Id"))
            .create();
    chinook.transaction(tx -> rows.forEach(row -> tx.insertNamed(table, row)));
    chinook.cdc().enable(table);
    return table;
  }

  private static String typeOf(String column, Object sample) {
    if (sample instanceof Number) {
      return sample instanceof Integer ? "int" : "numeric(10,2)";
    }
    return column.endsWith("Date") ? "datetime" : "nvarchar(220)";
  }

  private static String targetOf(Table table) {
    return table.name().replaceAll("(?<=[a-z])(?=[A-Z])", "_").toLowerCase(Locale.ROOT);
  }
}
