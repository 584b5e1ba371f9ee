package espelho.e2e.sqlserver;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.e2e.RunningCommand;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** The names, keys and transactions of an ordinary ERP. */
class TablesAndKeysIT extends ScenarioFixture {
  private static final String GUID = "00000000-0000-0000-0000-00000000000";

  @Test
  void awkwardNamesAndEveryKindOfKeyLoadAndStreamAndAnEmptyTableStreamsToo() {
    TestTableDefinition details =
        mirror(
            TestTableDefinition.of(
                "dbo.Order Details",
                "Order ID, Line",
                "Order ID: int",
                "Line: smallint",
                "Qty: int"),
            "details",
            "\"Order ID\" int, line smallint, qty int, primary key (\"Order ID\", line)");
    TestTableDefinition items =
        mirror(
            TestTableDefinition.of(
                "nav.CRONUS$Item", "No_", "No_: nvarchar(20)", "Descrição: nvarchar(20)"),
            "items",
            "no_ text primary key, descrição text");
    TestTableDefinition parties =
        mirror(
            TestTableDefinition.of("dbo.User", "Id", "Id: uniqueidentifier", "Group: int"),
            "parties",
            "id uuid primary key, \"group\" int");
    mirror(TestTableDefinition.of("dbo.Unused", "Id", "Id: int"), "unused", "id int primary key");
    replica.execute("insert into unused values (1)");
    for (int i = 1; i <= 3; i++) {
      commit(details.insert(10, i, 5), items.insert("Ç-" + i, "peça"), parties.insert(GUID + i, 0));
    }
    pipeline.source("chunk_rows", 2);

    try (RunningCommand run = RunningCommand.start("run", pipeline.write())) {
      run.awaitOutput(
          "dbo.Order Details: streaming, 3 rows",
          "nav.CRONUS$Item: streaming, 3 rows",
          "dbo.User: streaming, 3 rows",
          "dbo.Unused: streaming, 0 rows");
      assertRows("unused");
      commit(
          details.set("Qty", null, 10, 1),
          details.delete(10, 2),
          items.delete("Ç-1"),
          items.insert("O'Neil", "nova"),
          parties.set("Group", 7, GUID + 3),
          parties.delete(GUID + 1));
      run.awaitThat(() -> assertRows("details", "10|1|NULL", "10|3|5"));
    }
    assertRows("items", "Ç-2|peça", "Ç-3|peça", "O'Neil|nova");
    assertRows("parties", GUID + "2|0", GUID + "3|7");
  }

  @Test
  void keysThatAreUpdatedShiftedOrRespeltEndAsTheSourceHasThem() {
    TestTableDefinition up = numbered("up");
    TestTableDefinition down = numbered("down");
    TestTableDefinition codes =
        mirror(
            TestTableDefinition.of("dbo.codes", "code", "code: varchar(9)"),
            "codes",
            "code text primary key");
    TestTableDefinition seats =
        mirror(
            TestTableDefinition.of("dbo.seats", "id", "id: int", "seat: int"),
            "seats",
            "id int, seat int primary key");
    pipeline.tableSetting("dbo.seats", "primary_key", "seat");
    commit(codes.insert("abc"), codes.insert("pad"));
    commit(seats.insert(1, 11), seats.insert(2, 12), seats.insert(3, 13));

    try (RunningCommand run = RunningCommand.start("run", pipeline.write())) {
      run.awaitOutput("dbo.seats: streaming");
      commit(up.addToEvery("n", 1), down.addToEvery("n", -1), seats.addToEvery("seat", 1));
      commit(up.set("n", 9, 2), seats.set("id", 5, 1));
      commit(codes.set("code", "ABC", "abc"), codes.set("code", "pad ", "pad"));
      run.awaitThat(() -> assertRows("codes", "ABC", "pad "));
    }
    assertRows("up", "9|a", "3|b", "4|c");
    assertRows("down", "0|a", "1|b", "2|c");
    assertRows("seats", "5|12", "2|13", "3|14");
  }

  @Test
  void noCommitInPostgresShowsHalfATransfer() {
    TestTableDefinition checking = accounts("checking");
    TestTableDefinition savings = accounts("savings");
    pipeline.set("checkpoint_interval", "10 ms").target("batch_rows", 100);

    try (RunningCommand run = RunningCommand.start("run", pipeline.write())) {
      run.awaitOutput("dbo.checking: streaming", "dbo.savings: streaming");
      // A deferred trigger sees exactly what its commit is about to show to readers.
      replica.execute(
          """
          create table seen (total bigint);
          create function look() returns trigger language plpgsql as $$ begin
            insert into seen select sum(balance) from (table checking union all table savings) a;
            return null; end $$;
          create constraint trigger look after update on checking initially deferred
            for each row when (new.id % 500 = 0) execute function look();
          create constraint trigger look after update on savings initially deferred
            for each row when (new.id % 500 = 0) execute function look();
          """);
      for (int round = 1; round <= 4; round++) {
        for (int i = 0; i < 3; i++) {
          commit(checking.addToEvery("balance", -1), savings.addToEvery("balance", 1));
        }
        String expected = String.valueOf(100 + 3 * round);
        run.awaitThat(
            () ->
                assertThat(replica.rows("select distinct balance from savings"))
                    .containsExactly(expected));
      }
    }
    assertThat(replica.rows("select total from seen")).hasSizeGreaterThan(4).containsOnly("400000");
  }

  private TestTableDefinition numbered(String name) {
    TestTableDefinition table =
        mirror(
            TestTableDefinition.of("dbo." + name, "n", "n: int", "label: char(1)"),
            name,
            "n int primary key, label text unique");
    commit(table.insert(1, "a"), table.insert(2, "b"), table.insert(3, "c"));
    return table;
  }

  private TestTableDefinition accounts(String name) {
    TestTableDefinition table =
        mirror(
            TestTableDefinition.of("dbo." + name, "id", "id: int", "balance: int"),
            name,
            "id int primary key, balance int");
    source.commit(IntStream.range(0, 2_000).mapToObj(id -> table.insert(id, 100)).toList());
    return table;
  }
}
