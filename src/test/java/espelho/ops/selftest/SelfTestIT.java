package espelho.ops.selftest;

import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaField;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import espelho.connector.sqlserver.CatalogQuery;
import espelho.connector.sqlserver.SourceStatement;
import espelho.e2e.FinishedCommand;
import espelho.e2e.RunningCommand;
import espelho.encode.TestMasks;
import espelho.lab.PortAllocator;
import espelho.lab.sqlserver.RequestHook;
import espelho.lab.sqlserver.engine.SqlError;
import java.io.IOException;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;

/** {@code selftest} against a stand-in that behaves. */
class SelfTestIT extends SelfTestFixture {
  @Test
  void reportsOnTheServerEachStatementTheChunksAndTheReplayAndOnlyReads() throws IOException {
    List<String> sent = server.recordStatements();
    Path report = folder.resolve("report.txt");

    FinishedCommand ended = selftest("--report", report.toString()).assertDone();

    assertThat(lines(ended, "ok"))
        .contains(
            "version: " + server.platform().version(),
            "platform: SQL Server",
            "roles: has db_datareader; lacks sysadmin, db_owner")
        .contains("grants: has SELECT, VIEW DATABASE STATE; lacks VIEW DEFINITION, UNMASK, CONTROL")
        .contains("dbo.Seat: 3 transactions, after which 15 keys are as in the table")
        .anyMatch(line -> line.startsWith("change rows: 1 run"))
        .anyMatch(line -> line.startsWith("first chunk: "))
        .anyMatch(line -> line.startsWith("middle chunk: 10 rows in "))
        .anyMatch(line -> line.startsWith("last chunk: "));
    assertThat(ended.output()).startsWith(Files.readString(report));
    assertThat(Files.readString(report)).contains("Replay of the latest changes");
    assertThat(sent)
        .isNotEmpty()
        .noneMatch(
            sql -> sql.matches("(?is).*\\b(insert|update|delete|create|alter|drop|exec)\\s.*"));
  }

  /** Some statements are sent only for a view, a large column, a policy or an optional grant. */
  @Test
  void everyNamedStatementIsRunWhereTheJobWouldRunIt() throws Exception {
    run(
        """
        CREATE TABLE dbo.Dense (Id int PRIMARY KEY, V rowversion, Note nvarchar(max));
        INSERT INTO dbo.Dense (Id) SELECT value FROM GENERATE_SERIES(1, 30);
        EXEC sys.sp_cdc_enable_table @source_schema = N'dbo', @source_name = N'Dense', @role_name = NULL;
        ALTER DATABASE erp SET ALLOW_SNAPSHOT_ISOLATION ON;
        """);
    run("CREATE VIEW dbo.Seats AS SELECT Hall, N FROM dbo.Seat");
    run(
        "CREATE FUNCTION dbo.Mine (@Id int) RETURNS TABLE WITH SCHEMABINDING AS RETURN SELECT 1 AS ok WHERE @Id > 9");
    run("CREATE SECURITY POLICY dbo.Own ADD FILTER PREDICATE dbo.Mine(Id) ON dbo.Dense");
    source.cdc().scan();
    pipeline.table("dbo.Dense", "Id", "dense").source("allow_row_security", true);
    pipeline.tableSetting("dbo.Seat", "filter", "N > 0");

    StringBuilder reports = new StringBuilder(selftest().assertDone().output());
    run("ALTER SERVER ROLE sysadmin ADD MEMBER reader");
    reports.append(selftest("--scratch").assertDone().output());
    readByQuery();
    pipeline.table("dbo.Seats", "Hall, N", "seats");
    List.of("dbo.Seat", "dbo.Seats")
        .forEach(table -> pipeline.tableSetting(table, "mode", "full_refresh"));
    pipeline
        .tableSetting("dbo.Dense", "mode", "upsert")
        .tableSetting("dbo.Dense", "watermark_columns", "V");
    reports.append(selftest().assertDone().output());

    assertThat(namedStatements())
        .filteredOn(name -> reports.indexOf("  " + name + "  ") < 0)
        .isEmpty();
  }

  @Test
  void scratchChecksTypesAKeyShiftAndALargeTransactionAndLeavesNothing() {
    List<String> before = tables();

    FinishedCommand ended = withScratch().assertDone();

    assertThat(lines(ended, "ok"))
        .anyMatch(line -> line.startsWith("json, streamed: "))
        .anyMatch(line -> line.startsWith("vector(3), streamed: "))
        .anyMatch(line -> line.startsWith("types, loaded: "))
        .anyMatch(line -> line.startsWith("types, streamed: "))
        .contains("key shift: One transaction, after which all 20 rows are as in the table")
        .anyMatch(
            line -> line.startsWith("large transaction: One transaction, after which all 3,5"));
    assertThat(tables()).isEqualTo(before);
  }

  @Test
  void scratchNeedsAnOwnerAndNamesATableThatWasLeftBehindWithoutDroppingIt() {
    assertThat(failures(selftest("--scratch"))).singleElement().asString().contains("db_owner");

    run("CREATE TABLE dbo.espelho_selftest_0 (Id int)");
    withScratch().assertDone("DROP TABLE [dbo].[espelho_selftest_0];");
    assertThat(tables()).contains("espelho_selftest_0");
  }

  @Test
  void aRowThatChangesDuringTheComparisonIsNoFailure() {
    server.beforeNext("__\\$changed", () -> run("UPDATE dbo.Seat SET Paid = 9 WHERE N = 20"));

    selftest().assertDone("3 transactions, after which 14 keys are as in the table");
  }

  @Test
  void aRowThatAnAllowedPolicyHidesIsNoFailure() {
    run(
        "CREATE FUNCTION dbo.Mine (@N int) RETURNS TABLE WITH SCHEMABINDING AS RETURN SELECT 1 AS ok WHERE @N <> 20");
    run("CREATE SECURITY POLICY dbo.Own ADD FILTER PREDICATE dbo.Mine(N) ON dbo.Seat");
    pipeline.source("allow_row_security", true);

    selftest().assertDone("keep 1 row", "allowed mask or policy");
  }

  @Test
  void aRowWithoutAKeyFailsUnlessItWouldBeADeadLetter() {
    run(
        "CREATE TABLE dbo.Tag (Name varchar(9));"
            + "EXEC sys.sp_cdc_enable_table @source_schema = N'dbo', @source_name = N'Tag', @role_name = NULL;");
    run("INSERT dbo.Tag VALUES ('a'), (NULL)");
    source.cdc().scan();
    pipeline.table("dbo.Tag", "Name", "tag");
    assertThat(failures(selftest())).anyMatch(line -> line.startsWith("dbo.Tag: "));

    pipeline.set("on_bad_record", "dead_letter");
    selftest().assertDone("1 transaction, after which 1 key is as in the table");
  }

  @Test
  void aChunkOfLargeRowsMayTakeLonger() {
    run(
        "CREATE TABLE dbo.Scan (Id int PRIMARY KEY, Page varchar(max));"
            + "INSERT dbo.Scan (Id) SELECT value FROM GENERATE_SERIES(1, 60);"
            + "UPDATE dbo.Scan SET Page = REPLICATE(CAST('x' AS varchar(max)), 1500000) WHERE Id > 50;"
            + "EXEC sys.sp_cdc_enable_table @source_schema = N'dbo', @source_name = N'Scan', @role_name = NULL;");
    source.cdc().scan();
    pipeline.table("dbo.Scan", "Id", "scan");
    RequestHook last =
        server.beforeEach(
            "\\[Scan] WHERE \\[Id] >= [^<]*;",
            () -> LockSupport.parkNanos(Duration.ofSeconds(2).toNanos()));

    selftest().assertDone();
    assertThat(last.fired()).isOne();
  }

  @Test
  void aBrokenFilterIsNotQuoted() {
    readByQuery();
    pipeline
        .tableSetting("dbo.Seat", "mode", "full_refresh")
        .tableSetting("dbo.Seat", "filter", "Who = 'x'");
    server.beforeEach(
        "Who = 'x'",
        () -> {
          throw new SqlError(207, "Invalid column name '" + ROW_VALUE + "'.");
        });

    selftest().assertFailed("The source will not read dbo.Seat", "error 207");
  }

  @Test
  void anInterruptedRunStillReportsAndDropsItsTable() throws IOException {
    run("ALTER ROLE db_owner ADD MEMBER reader");
    List<String> before = tables();
    Path report = folder.resolve("report.txt");
    RequestHook waiting =
        server.afterNext("INSERT .*espelho_selftest.* VALUES \\(3,", source.cdc()::pause);

    try (RunningCommand command =
        RunningCommand.start(
            "selftest", pipeline.write(), "--scratch", "--report", report.toString())) {
      command.awaitThat(() -> assertThat(waiting.fired()).isOne());
      command.stop().assertFailed();
    }
    assertThat(report)
        .content()
        .contains("types, loaded", "Stopped before the end", "Dropped dbo.");
    assertThat(tables()).isEqualTo(before);
  }

  @Test
  void scratchDoesWithoutTheTypesThatTheCollationForbids() {
    server.rewrite(
        "SELECT collation_name FROM sys.databases",
        "SELECT N'Latin1_General_100_CI_AS_SC_UTF8' FROM sys.databases");
    List<String> sent = server.recordStatements();

    withScratch().assertDone("34 columns");
    assertThat(sent).noneMatch(sql -> sql.matches("(?s)CREATE TABLE .* n?text NULL.*"));
  }

  @Test
  void capturedAndQueriedTablesAreCheckedTogetherEachWithItsFilterAndMasks() {
    run(
        "CREATE TABLE dbo.Rate (Code char(3), Worth int); INSERT dbo.Rate VALUES ('BRL', 1), ('BRL', 1), ('EUR', 6)");
    pipeline
        .set("mask_key", pipeline.secret("mask-key", TestMasks.KEY))
        .tableSetting("dbo.Seat", "filter", "Seat.N % 2 = 0 AND Hall = 'a'")
        .tableSetting("dbo.Seat", "masks", Map.of("N", "hash", "Who", "redact"))
        .table("dbo.Rate", "Code", "rate")
        .withoutTableSetting("dbo.Rate", "primary_key")
        .tableSetting("dbo.Rate", "read", "query")
        .tableSetting("dbo.Rate", "mode", "full_refresh")
        .tableSetting("dbo.Rate", "filter", "Worth = 1");

    assertThat(lines(selftest().assertDone(), "ok"))
        .contains("first rows: Decoded 24 rows of 1 table.", "dbo.Rate: Decoded 2 rows.")
        .contains("dbo.Seat: 3 transactions, after which 7 keys are as in the table")
        .anyMatch(line -> line.startsWith("queried first chunk: 2 rows"));

    pipeline.tableSetting("dbo.Seat", "filter", "1 / (N - N) = 1");
    assertThat(failures(selftest()))
        .isNotEmpty()
        .allMatch(line -> line.contains("with the filter of dbo.Seat"));
  }

  @Test
  void aFileWithoutTablesGetsTheServersChecks() throws IOException {
    Path file = Path.of(pipeline.write());
    Files.writeString(file, Files.readString(file).replace("tables:", "x-tables:"));

    RunningCommand.start("selftest", file.toString())
        .end()
        .assertDone("Developer Edition", "Run init");
  }

  @Test
  void aReportReplacesOnlyAnEarlierReport() throws IOException {
    String report = folder.resolve("report.txt").toString();
    selftest("--report", report).assertDone();
    selftest("--report", report).assertDone();

    Path notes = Files.writeString(folder.resolve("notes.txt"), "mine");
    selftest("--report", notes.toString()).assertRefused("is not a report of selftest");
    assertThat(notes).hasContent("mine");
    selftest("--report", folder.resolve("absent/report.txt").toString())
        .assertRefused("cannot be written");
    selftest("--report", folder.toString()).assertRefused("cannot be written");
  }

  @Test
  void aSourceThatIsNotSqlServerIsRefused() {
    readByQuery();
    pipeline
        .source("url", "jdbc:postgresql://127.0.0.1:" + PortAllocator.free() + "/none")
        .tableSetting("dbo.Seat", "mode", "full_refresh");

    selftest().assertRefused("selftest is for a SQL Server source");
  }

  private void readByQuery() {
    pipeline.source("type", "query").source("url", server.jdbcUrl("erp"));
    List.of("host", "port", "database", "properties").forEach(key -> pipeline.source(key, null));
  }

  private static List<String> namedStatements() throws ReflectiveOperationException {
    List<String> names = new ArrayList<>();
    var classes =
        new ClassFileImporter()
            .withImportOption(location -> !location.contains("test-classes"))
            .importPackages("espelho");
    for (JavaClass owner : classes) {
      for (JavaField field : owner.getFields()) {
        boolean isStatement =
            field.getRawType().isEquivalentTo(SourceStatement.class)
                || field.getRawType().isEquivalentTo(CatalogQuery.class);
        if (isStatement && Modifier.isStatic(field.reflect().getModifiers())) {
          Field constant = field.reflect();
          constant.setAccessible(true);
          Object value = constant.get(null);
          names.add(
              (value instanceof CatalogQuery query ? query.statement() : (SourceStatement) value)
                  .name());
        }
      }
    }
    assertThat(names).hasSizeGreaterThan(30);
    return names;
  }
}
