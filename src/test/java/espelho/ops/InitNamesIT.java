package espelho.ops;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.e2e.RunningCommand;
import espelho.lab.sqlserver.engine.Table;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Which target schema, table and column {@code init} chooses. SQL Server is the stand-in. */
class InitNamesIT extends ToolFixture {
  private static final String TABLES =
      "select schemaname || '.' || tablename from pg_tables where schemaname !~ '^(pg_|information_schema|espelho)'";

  private Table table(String schema, String name) {
    Table table = source.table(schema, name).column("Id", "int").primaryKey("Id").create();
    table.insert(1);
    source.cdc().enable(table);
    return table;
  }

  private void mapByHand(String table) {
    pipeline
        .set("column_naming", "snake_case")
        .table(table, "Id", "")
        .withoutTableSetting(table, "target_table");
  }

  @Test
  void schemasAreMappedAsAskedAndLaterTablesFollow() {
    List.of("dbo", "Sales", "Hr", "Ops").forEach(schema -> table(schema, "Note"));
    table("Sales", "Bill");
    table("dbo", "Log");
    capture(MAY_CREATE);
    String file = pipeline.set("column_naming", "snake_case").write();

    on(
            file,
            "init",
            "--tables=Note",
            "--schema=sales=acme",
            "--schema=Hr=acme",
            "--schema=Hr=acme",
            "--schema=dbo=Core.v1")
        .assertDone("Sales.Note collides with another, so its target is acme.note_2");
    on(file, "init", "--tables=*", "--schema=Ops=late", "--create-tables")
        .assertDone("--schema Ops=late affects no new entry", "Sales go to acme");

    assertThat(target.rows(TABLES))
        .containsExactlyInAnyOrder(
            "Core.v1.note", "Core.v1.log", "acme.note", "acme.note_2", "acme.bill", "ops.note");
    on(file, "run", "--until-caught-up").assertDone();
    assertThat(target.rows("table acme.bill")).containsExactly("1");
  }

  @Test
  void entriesThatDisagreeLeaveTheDefaultAndAQuotedSchemaStaysExact() {
    List.of("A", "B", "C").forEach(name -> table("Sales", name));
    List.of("D", "E").forEach(name -> table("Hr", name));
    capture(MAY_CREATE + "create schema people");
    pipeline
        .table("Sales.A", "Id", "one.a")
        .table("Sales.B", "Id", "two.b")
        .table("Hr.D", "Id", "\"People\".d");

    tool("init", "--tables=*", "--create-tables").assertDone();

    assertThat(target.rows(TABLES))
        .containsExactlyInAnyOrder("one.a", "two.b", "Sales.C", "People.d", "People.E");
  }

  @Test
  void aBadSchemaFlagIsRefusedWithItsCause() {
    table("Sales", "Bill");
    capture(MAY_CREATE);
    String file = pipeline.write();

    Map.of(
            "Sales",
            "Write it as SOURCE=TARGET",
            "=a",
            "Write it as SOURCE=TARGET",
            "Sales= ",
            "Write it as SOURCE=TARGET",
            "Saels=a",
            "Did you mean Sales?",
            "Sales=" + "é".repeat(32),
            "63 bytes",
            "Sales=pg_sales",
            "reserves",
            "Sales=information_schema",
            "reserves",
            "Sales=Espelho",
            "control_schema",
            "Sales=${env:HOME}",
            "cannot hold",
            "Sales=\"a",
            "cannot hold")
        .forEach(
            (flag, cause) ->
                on(file, "init", "--schema", flag, "--create-tables").assertRefused(cause));
    on(file, "init", "--schema", "Sales=a", "--schema", "SALES=b")
        .assertRefused("maps Sales to both a and b");

    assertThat(Path.of(file)).hasContent(pipeline.text());
    assertThat(target.rows(TABLES)).isEmpty();
  }

  @Test
  void anEntryWithoutATargetGetsASnakeCaseTableThatEveryCommandFinds() {
    table("dbo", "CreditCard");
    table("dbo", "Credit Card");
    capture(MAY_CREATE);
    mapByHand("dbo.CreditCard");
    String file = pipeline.write();
    on(file, "check").assertRefused("The table public.credit_card");

    on(file, "init", "--tables=*", "--create-tables").assertDone("Created 2 tables");

    assertThat(target.rows(TABLES))
        .containsExactlyInAnyOrder("public.credit_card", "public.credit_card_2");
    on(file, "check").assertDone();
    on(file, "run", "--until-caught-up").assertDone();
    assertThat(json(on(file, "status", "--json")).at("/tables/0").toString())
        .contains("\"target\":\"public.credit_card\",\"read\":\"cdc\",\"phase\":\"streaming\"");
    on(file, "verify", "--table", "credit_card").assertDone("Equal: 1 row");
    on(file, "cutover").assertDone();
  }

  @Test
  void aTableWithTheSourcesOwnSpellingStaysTheTarget() {
    Table cards = table("dbo", "CreditCard");
    capture(MAY_CREATE + "create table creditcard (id int primary key)");
    mapByHand("dbo.CreditCard");
    RunningCommand.catchUp(pipeline).assertDone();
    target.execute(
        "create table credit_card (id int primary key); insert into credit_card values (9)");
    cards.insert(2);

    tool("init", "--create-tables").assertDone();
    RunningCommand.catchUp(pipeline).assertDone();
    assertThat(target.rows("table creditcard")).containsExactlyInAnyOrder("1", "2");

    target.execute("drop table creditcard");
    RunningCommand.catchUp(pipeline).assertRefused("was loaded into public.creditcard");
    assertThat(target.rows("table credit_card")).containsExactly("9");
  }

  @Test
  void aQuerySourceNeverMovesToTheOtherSpellingUnasked() {
    table("dbo", "CreditCard");
    queryStandIn(
        """
        create schema espelho authorization $ROLE; create table "CreditCard" (id int primary key);
        create table credit_card (id int primary key); insert into credit_card values (9)""");
    mapByHand("dbo.CreditCard");
    pipeline.tableSetting("dbo.CreditCard", "mode", "full_refresh");
    tool("run").assertDone();

    target.execute("alter table \"CreditCard\" rename to away");
    tool("run").assertRefused("was loaded into public.CreditCard", "target_table");
    assertThat(target.rows("table credit_card")).containsExactly("9");

    pipeline.set("name", "second");
    tool("run").assertDone();
    target.execute("alter table away rename to \"CreditCard\"");
    tool("run").assertRefused("was loaded into public.credit_card");
  }

  @Test
  void aComputedColumnGetsANameForTheSchemaCommandAndTakesNoneFromAStoredOne() {
    String tooLong = "Total".repeat(14);
    Table bill =
        source
            .table("dbo", "Bill")
            .column("Id", "int")
            .computed("Net_Sum", "int", row -> 2)
            .column("NetSum", "int")
            .computed(tooLong, "int", row -> 2)
            .primaryKey("Id")
            .create();
    bill.insert(1, 5);
    source.cdc().enable(bill);
    capture(MAY_CREATE);
    String file = pipeline.set("column_naming", "snake_case").write();

    on(file, "init", "--create-tables")
        .assertDone("espelho schema adds it as a generated column", "espelho schema " + file);

    assertThat(Path.of(file)).content().contains("Net_Sum: net_sum_2", tooLong + ": total_");
    on(file, "run", "--until-caught-up").assertDone();
    assertThat(target.rows("select id, net_sum from bill")).containsExactly("1|5");
    target.execute("alter table bill add net_sum_2 int generated always as (2) stored");
    on(file, "verify").assertDone("Equal");
  }

  @Test
  void aScriptWithoutTablesIsCalledWhatItIs() {
    table("dbo", "bill");
    queryStandIn(MAY_CREATE + "create table bill (id int primary key)");

    assertThat(
            tool("init", "--create-tables")
                .assertDone("The DDL for the control schema espelho", "Created the control schema")
                .output())
        .doesNotContain("0 tables");
  }
}
