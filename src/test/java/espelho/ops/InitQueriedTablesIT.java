package espelho.ops;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.e2e.FinishedCommand;
import espelho.e2e.RunningCommand;
import espelho.lab.sqlserver.SqlServerStandIn;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** The tables that a change stream cannot carry. A SQL Server source here is the stand-in. */
class InitQueriedTablesIT extends SchemaFixture {
  private static final String KEYS =
      "select indrelid::regclass::text from pg_index join pg_class on oid = indrelid where relnamespace = 'public'::regnamespace order by 1";

  @Test
  void eachIsMappedWithItsReasonAndReachesTheCutover() throws IOException {
    tsql(
        """
        CREATE TABLE Sale (Id int PRIMARY KEY, [${x}] int DEFAULT 7, Since datetime2 GENERATED ALWAYS AS ROW START NOT NULL DEFAULT SYSUTCDATETIME(),
          Till datetime2 GENERATED ALWAYS AS ROW END NOT NULL DEFAULT '9999-12-31', PERIOD FOR SYSTEM_TIME (Since, Till))
          WITH (SYSTEM_VERSIONING = ON (HISTORY_TABLE = dbo.SaleHistory));
        CREATE TABLE Heap (N int NULL, Twice AS N * 2);
        CREATE TABLE Loose ([Co\nde] int NULL UNIQUE);
        CREATE TABLE Derived (N int NOT NULL, Id AS N + 1 PERSISTED NOT NULL PRIMARY KEY);
        CREATE TABLE Fact (Id int NOT NULL PRIMARY KEY NONCLUSTERED);
        CREATE CLUSTERED COLUMNSTORE INDEX Columns ON Fact;
        INSERT Sale (Id) VALUES (1), (2); DELETE Sale WHERE Id = 2;
        INSERT Heap VALUES (1), (1), (NULL); INSERT Loose VALUES (NULL); INSERT Derived VALUES (1); INSERT Fact VALUES (1)
        """);
    capture(MAY_CREATE);
    file = pipeline.set("column_naming", "snake_case").target("commit_record", "off").write();

    FinishedCommand init = command("init", "--create-tables");

    init.assertDone(
        "Added 6 tables",
        "dbo.Heap is mapped with read: query and mode: full_refresh: it has no primary key",
        "dbo.SaleHistory is mapped with read: query",
        "de is nullable",
        "its key (Id) is unusable, since Id is computed",
        "dbo.Fact is mapped with read: query and mode: full_refresh: SQL Server cannot capture a table with a clustered columnstore");
    assertThat(init.output())
        .containsOnlyOnce("sp_cdc_enable_table")
        .contains("N'Sale'")
        .doesNotContain("is excluded");
    assertThat(Files.readString(Path.of(file)))
        .containsIgnoringWhitespaces(
            """
            source_table: Heap
            target_table: public.heap
            # Not captured: it has no primary key, nor a plain unique index.
            read: query
            mode: full_refresh
            allow_empty: true""");
    assertThat(target.rows(KEYS)).containsExactly("fact", "sale");

    tsql(
        "EXEC sys.sp_cdc_enable_db; EXEC sys.sp_cdc_enable_table 'dbo', 'Sale', @role_name = NULL");
    command("cutover").assertDone("Equal: 8 rows in 6 tables");
    assertThat(target.rows("select * from heap order by n"))
        .containsExactly("1|2", "1|2", "NULL|NULL");
    apply().assertDone();
    assertRefuses("insert into derived (n) values (1)", "duplicate key");
    assertRefuses("insert into loose values (null)", "duplicate key");
  }

  @Test
  void aDatabaseWithNothingToCaptureIsNotAskedTo() {
    tsql(
        "CREATE TABLE Heap (N int); CREATE TABLE Event (Id int PRIMARY KEY, At datetime NOT NULL)");
    capture(MAY_CREATE);
    pipeline
        .table("dbo.Event", null, "event")
        .tableSetting("dbo.Event", "read", "query")
        .tableSetting("dbo.Event", "mode", "append")
        .tableSetting("dbo.Event", "watermark_columns", "At");
    file = pipeline.write();

    FinishedCommand init = command("init", "--tables", "*", "--create-tables");

    init.assertDone("Added 1 table", "Created 2 tables");
    assertThat(init.output()).doesNotContain("sp_cdc", "capture is");
    assertThat(Path.of(file)).content().startsWith(pipeline.text());
    assertThat(target.rows(KEYS)).isEmpty();
    command("check").assertDone();
  }

  @Test
  void aRoleThatMayNotCreateTheControlSchemaIsToldThatARunNeedsIt() {
    tsql("CREATE TABLE Heap (N int); CREATE TABLE Sale (Id int PRIMARY KEY)");
    capture("grant create on schema public to $ROLE");
    pipeline.target("commit_record", "off");

    tool("init", "--create-tables")
        .assertDone(
            "Created 2 tables",
            "read by query need control_schema",
            "CREATE SCHEMA \"espelho\" AUTHORIZATION");
  }

  @Test
  void aQuerySourceNeedsOnlyTheMode() {
    query(
        "create table heap (n int); create table span (during int4range primary key); insert into span values ('[1,2)')",
        MAY_CREATE);
    file = pipeline.write();

    command("init", "--create-tables")
        .assertDone(
            "public.heap is mapped without primary_key", "since during is of type int4range");

    assertThat(Path.of(file)).content().doesNotContain("read:", "primary_key: [");
    command("cutover").assertDone("Equal: 1 row in 2 tables");
  }

  @Test
  void aColumnThatTheFileCannotNameIsNoObstacleUnlessItMustBeRenamed() {
    query(
        """
        create table sheet ("id " int primary key, "${x}" int, a int, "A" int); insert into sheet values (1, 2, 3, 4);
        create table wide (id int primary key, " xmin" int, "XMIN" int, "Xmin" int)""",
        MAY_CREATE);

    pipeline.set("column_naming", "snake_case");
    tool("init").assertRefused("public.sheet is left out: its column \"A\" needs another name");

    file = pipeline.set("column_naming", null).write();
    command("init", "--create-tables")
        .assertDone("Added 2 tables", "cannot refer to a column of its key");
    command("cutover").assertDone();
    assertThat(target.rows("table sheet")).containsExactly("1|2|3|4");
  }

  @Test
  void aPublisherIsRefusedWithItsFileUnchanged() {
    tsql("CREATE TABLE Heap (N int)");
    pipeline =
        RunningCommand.pipeline(folder)
            .from(server, source)
            .target("type", "kafka")
            .target("bootstrap_servers", SqlServerStandIn.HOST + ":" + server.port())
            .target("topic", "erp");
    file = pipeline.write();

    command("init").assertRefused("needs a PostgreSQL target");

    assertThat(Path.of(file)).hasContent(pipeline.text());
  }
}
