package espelho.ops;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.e2e.RunningCommand;
import espelho.lab.postgres.TestDatabase;
import espelho.lab.sqlserver.engine.Table;
import espelho.lab.sqlserver.engine.TableBuilder;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A SQL Server source here is the stand-in. */
class InitIT extends ToolFixture {
  @Test
  void everyTypeGetsOneThatHoldsItsValuesAndAwkwardNamesNeedNoEdits() {
    List<List<String>> types =
        Stream.of(
                "bit|1|boolean",
                "tinyint|255|smallint",
                "smallint|-1|smallint",
                "bigint|9223372036854775807|bigint",
                "decimal(38,10)|-0.0000000001|numeric(38,10)",
                "money|922337203685477.5807|numeric(19,4)",
                "smallmoney|0|numeric(10,4)",
                "real|0.1|real",
                "float|1e308|double precision",
                "char(3)|a|character(3)",
                "nchar(2)|é|character(2)",
                "varchar(5)|a |character varying(5)",
                "nvarchar(4)|日本|character varying(4)",
                "nvarchar(max)|x|text",
                "ntext|x|text",
                "xml|<a>1</a>|xml",
                "date|0001-01-01|date",
                "time(7)|23:59:59.9999999|time(6) without time zone",
                "smalldatetime|2026-01-01T10:01:00|timestamp(0) without time zone",
                "datetime|2026-01-01T10:01:00.997|timestamp(3) without time zone",
                "datetime2(7)|9999-12-31T23:59:59.9999999|timestamp(6) without time zone",
                "datetimeoffset(2)|2026-01-01T10:01:00.25-03:00|timestamp(2) with time zone",
                "uniqueidentifier|6f9619ff-8b86-d011-b42d-00c04fc964ff|uuid",
                "varbinary(8)|ab|bytea")
            .map(line -> List.of(line.split("\\|")))
            .toList();
    TableBuilder builder = source.table("dbo", "AllTypes").column("Id", "int identity");
    types.forEach(type -> builder.column("C" + types.indexOf(type), type.get(0)));
    Table all = builder.column("Version", "rowversion").primaryKey("Id").create();
    all.insert(
        types.stream()
            .map(type -> type.get(2).equals("bytea") ? new byte[] {0, 1} : type.get(1))
            .toArray());
    String tooLong = "Ação".repeat(12);
    Table odd =
        source
            .table("Sales", "Order: \"Lines\".v2")
            .column("No, #", "int not null")
            .column("AlbumId", "int")
            .column("Album_Id", "int")
            .column("album_id_2", "int")
            .column("XMin", "int")
            .column("ctid", "int")
            .column(tooLong + "A", "int")
            .column(tooLong + "B", "int")
            .column("null", "int")
            .computed("Twice", "int", row -> 2)
            .uniqueIndex("ux", "No, #")
            .create();
    odd.insert(1, 2, 3, 4, 5, 6, 7, 8, 9);
    Table twin = source.table("dbo", "All_Types").column("Id", "int").primaryKey("Id").create();
    source.table("dbo", "Heap").column("A", "int").uniqueIndex("nullable", "A").create();
    source.cdc().enable(all);
    capture(MAY_CREATE);
    String file = pipeline.set("column_naming", "snake_case").write();

    on(file, "init", "--create-tables")
        .assertDone(
            "Added 4 tables",
            "Created 4 tables",
            "dbo.Heap is mapped with read: query",
            "Column Twice",
            "is computed",
            "over PostgreSQL's 63 bytes",
            "dbo.All_Types collides with another, so its target is public.all_types_2",
            "EXEC sys.sp_cdc_enable_table @source_schema = N'dbo', @source_name = N'All_Types'");
    source.cdc().enable(twin);
    source.cdc().enable(odd, "odd");
    on(file, "run", "--until-caught-up").assertDone();

    assertThat(target.rows(COLUMNS.formatted("all_types")))
        .containsExactlyElementsOf(
            Stream.of(
                    Stream.of("id integer!"),
                    types.stream().map(type -> "c" + types.indexOf(type) + " " + type.get(2)),
                    Stream.of("version bytea!"))
                .flatMap(part -> part)
                .toList());
    assertThat(target.rows("select * from sales.\"order:_\"\"lines\"\".v2\""))
        .containsExactly("1|2|3|4|5|6|7|8|9");
    on(file, "verify").assertDone("Equal: 2 rows in 4 tables");
  }

  @ParameterizedTest
  @CsvSource({"UTF-8,''", "UTF-16LE,'tables: []  # later\n'", "UTF-8,'tables:\n'"})
  void itOnlyAddsToTheFileAndCreatesTablesOnlyWhenAsked(String encoding, String tables)
      throws IOException {
    Stream.of("One", "Two", "Three")
        .forEach(name -> source.table("dbo", name).column("Id", "int").primaryKey("Id").create());
    capture(MAY_CREATE + "create table two (id int primary key); insert into two values (9)");
    Charset charset = Charset.forName(encoding);
    String before =
        ("\ufeff# Mine.\n" + tables + pipeline.text() + "# The end.").replace("\n", "\r\n");
    Path file = Files.writeString(folder.resolve("erp.yaml"), before, charset);
    Path script = Files.writeString(folder.resolve("erp.sql"), "mine");

    on(file.toString(), "init", "--tables", "dbo.o*")
        .assertDone("Added 1 table", "erp-2.sql", "EXEC sys.sp_cdc_enable_db;");
    on(file.toString(), "init", "--tables", "t?o,One")
        .assertDone("Added 1 table", "already has public.two", "erp-2.sql");
    String after = Files.readString(file, charset);
    assertThat(after.lines())
        .containsSubsequence(before.lines().filter(line -> !line.startsWith("tables")).toList());
    assertThat(after)
        .doesNotContainPattern("[^\r]\n")
        .contains("source_table: One", "source_table: Two");
    assertThat(script).hasContent("mine");
    assertThat(target.rows("select to_regclass('\"One\"')")).containsExactly("NULL");

    Files.writeString(file, after.replace("public.One", "uno"), charset);
    on(file.toString(), "init", "--create-tables").assertDone("Added no table", "Created 1 table");
    assertThat(target.rows(COLUMNS.formatted("uno"))).containsExactly("Id integer!");
    assertThat(target.rows("table two")).containsExactly("9");
  }

  @Test
  void aRefusalChangesNothing() {
    source.table("dbo", "One").column("Id", "int").primaryKey("Id").create();
    capture("revoke create on schema public from public");
    String file = pipeline.write();

    on(file, "init", "--tables", "dbo.Once")
        .assertRefused("matches dbo.Once", "Did you mean dbo.One?");
    on(file, "init", "--create-tables").assertRefused("GRANT CREATE ON SCHEMA \"public\"");
    assertThat(Path.of(file)).hasContent(pipeline.text());
    assertThat(folder.resolve("pipeline.sql")).doesNotExist();

    pipeline =
        RunningCommand.pipeline(folder)
            .to(target)
            .source("type", "kafka")
            .source("bootstrap_servers", "127.0.0.1:" + server.port())
            .source("topics", "erp");
    tool("init").assertRefused("A topic has no catalogue");
    pipeline.table("dbo.One", "Id", "one");
    tool("verify").assertRefused("A topic has no table to compare with");
  }

  @Test
  void aQuerySourceGoesFromItsCatalogueToItsCutover() {
    TestDatabase origin =
        query(
            """
        create type mood as enum ('sad'); create domain code as varchar(3);
        create table item (id serial primary key, m mood, c code not null, tags numeric(4,1)[], twice int generated always as (id * 2) stored);
        insert into item (m, c, tags) values ('sad', 'a', '{1.5}'), ('sad', 'b', null); delete from item where id = 2;
        create table part (id int primary key) partition by hash (id); create table part_0 partition of part for values with (modulus 1, remainder 0)""",
            MAY_CREATE);
    String file = pipeline.write();

    on(file, "init", "--create-tables").assertDone("Added 2 tables");
    assertThat(target.rows(COLUMNS.formatted("item")))
        .containsExactly(
            "id integer!",
            "m text",
            "c character varying(3)!",
            "tags numeric(4,1)[]",
            "twice integer");
    on(file, "cutover").assertDone("GRANT SELECT ON SEQUENCE", "Equal: 1 row in 2 tables");
    origin.execute("grant select on sequence item_id_seq to $ROLE");
    on(file, "cutover", "--undo").assertDone();
    on(file, "cutover", "--no-verify").assertDone();

    assertThat(target.rows("insert into item (c) values ('c') returning id")).containsExactly("3");
  }

  @Test
  void columnsThatShareASequenceStillShareOneAfterTheCutover() {
    source.sequence("numbers", 70);
    for (String name : List.of("bill", "note")) {
      source
          .cdc()
          .enable(
              source
                  .table("dbo", name)
                  .column("id", "int default next value for [dbo].[numbers]")
                  .primaryKey("id")
                  .create());
    }
    capture(MAY_CREATE);
    String file = pipeline.write();

    on(file, "init", "--tables", "bill", "--create-tables").assertDone();
    on(file, "init", "--tables", "note", "--create-tables").assertDone();
    on(file, "cutover").assertDone();

    assertThat(target.rows("insert into bill default values returning id")).containsExactly("71");
    assertThat(target.rows("insert into note default values returning id")).containsExactly("72");
  }

  @Test
  void aNumericOrNullableColumnGetsASequenceOfItsOwn() {
    source.sequence("refs", 70);
    Table bill =
        source
            .table("dbo", "bill")
            .column("id", "numeric(18,0) identity")
            .column("ref", "int default next value for [dbo].[refs]")
            .primaryKey("id")
            .create();
    bill.insert((Object) null);
    source.cdc().enable(bill);
    capture(MAY_CREATE + "create sequence bill_id_seq");
    String file = pipeline.write();

    on(file, "init", "--create-tables").assertDone();
    on(file, "cutover").assertDone();

    assertThat(target.rows("insert into bill default values returning id, ref"))
        .containsExactly("2|71");
    assertThat(target.rows("select pg_get_serial_sequence('bill', 'id')"))
        .containsExactly("public.bill_id_seq_2");
  }

  @Test
  void reportsASequenceThatItCannotReadOrCarryOver() {
    query(
        "create sequence s; create table item (id serial primary key, code text default 'A' || nextval('s'))",
        MAY_CREATE);

    tool("init")
        .assertDone("may not read the sequence", "Column code of public.item gets no default");
  }

  @Test
  void itEnablesTheCommitRecordOrSaysHow() throws IOException {
    source.table("dbo", "One").column("Id", "int").primaryKey("Id").create();
    String control =
        "select nspowner::regrole::text = '$ROLE' from pg_namespace where nspname = 'espelho'";
    capture("grant create on schema public to $ROLE");

    tool("init", "--create-tables")
        .assertDone("Created 1 table", "CREATE SCHEMA \"espelho\" AUTHORIZATION");
    assertThat(target.rows(control)).isEmpty();
    target.execute("drop table \"One\"");
    target.execute(Files.readString(folder.resolve("pipeline.sql")));
    assertThat(target.rows(control)).containsExactly("t");

    target.execute("drop schema espelho; create schema espelho");
    tool("init").assertDone("GRANT USAGE, CREATE ON SCHEMA \"espelho\"");

    capture(MAY_CREATE);
    pipeline.target("commit_record", "off");
    tool("init", "--create-tables").assertDone();
    assertThat(target.rows(control)).isEmpty();
    pipeline.target("commit_record", "auto");
    tool("init", "--create-tables").assertDone();
    assertThat(target.rows(control)).containsExactly("t");
  }
}
