package espelho.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.kafka.KafkaBroker;
import espelho.lab.kafka.TestTopic;
import espelho.lab.pipeline.PipelineYaml;
import espelho.lab.pipeline.RowComparison;
import espelho.lab.postgres.PostgresServer;
import espelho.lab.postgres.TestDatabase;
import espelho.lab.sqlserver.SqlServerStandIn;
import espelho.lab.sqlserver.engine.Database;
import espelho.lab.sqlserver.engine.KeyChangeOrder;
import espelho.lab.sqlserver.engine.Table;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Columns that appear while the job runs. SQL Server is the stand-in. */
class NewColumnsIT {

  private static final int ACCOUNTS = 600;

  @TempDir Path folder;

  @Test
  void aColumnAddedToTheTargetGetsEveryValueSentAfterIt() {
    TestDatabase target =
        PostgresServer.shared().createDatabase("create table item (id int primary key)");
    TestTopic topic = KafkaBroker.shared().createTopic(1);
    PipelineYaml pipeline =
        RunningCommand.pipeline(folder)
            .from(KafkaBroker.shared(), topic)
            .to(target)
            .table("dbo.item", "id", "item");
    topic.send("c dbo.item {\"id\":1} {\"id\":1,\"size\":1}");

    try (RunningCommand run = RunningCommand.start("run", pipeline.write())) {
      run.awaitThat(() -> assertThat(target.rows("select * from item")).containsExactly("1"));
      target.execute("alter table item add size int");
      topic.send("c dbo.item {\"id\":2} {\"id\":2,\"size\":2}");

      run.awaitThat(() -> assertThat(target.rows("select * from item")).hasSize(2));
      assertThat(target.rows("select * from item order by id")).containsExactly("1|NULL", "2|2");
      run.stop().assertDone();
    }
  }

  @Test
  void aNewSourceColumnIsAddedAndBackfilledWithoutTearingATransaction() throws Exception {
    TestDatabase target =
        PostgresServer.shared()
            .createDatabase("create table account (id int primary key, balance int)");
    try (SqlServerStandIn server = SqlServerStandIn.start()) {
      Database bank = server.createDatabase("bank");
      Table accounts =
          bank.table("dbo", "account")
              .column("id", "int")
              .column("balance", "int")
              .primaryKey("id")
              .create();
      bank.transaction(
          tx -> IntStream.range(0, ACCOUNTS).forEach(id -> tx.insert(accounts, id, 100)));
      bank.cdc().enable(accounts);
      PipelineYaml pipeline =
          RunningCommand.pipeline(folder)
              .from(server, bank)
              .source("chunk_rows", 100)
              .to(target)
              .table(accounts, "account")
              .set("column_naming", "snake_case")
              .set("schema_changes", "add_columns");
      RunningCommand.catchUp(pipeline).assertRefused("OWNER TO");
      target.execute("alter table account owner to $ROLE");

      try (RunningCommand run = RunningCommand.start("run", pipeline.write())) {
        run.awaitOutput("dbo.account: streaming");
        accounts.addColumn("CreditLimit", "decimal(8,2)");
        bank.transaction(
            tx ->
                tx.updateWhere(
                    accounts,
                    row -> true,
                    row -> Map.of("CreditLimit", row.get("id")),
                    KeyChangeOrder.INTERLEAVED));
        // Between a backfill's chunks, money moves and a row that it has already read goes.
        AtomicInteger moves = new AtomicInteger();
        server.beforeEach(
            "FROM \\[dbo\\]\\.\\[account\\] WHERE",
            () -> move(bank, accounts, moves.getAndIncrement()));
        bank.cdc().enable(accounts, "dbo_account_v2");
        bank.cdc().addIdleEntry();

        run.awaitThat(
            () -> {
              if (!target
                  .rows("select sum(balance) from account")
                  .equals(List.of(String.valueOf(100 * ACCOUNTS)))) {
                throw new IllegalStateException("A reader saw part of a transaction");
              }
              assertThat(
                      target.rows(
                          "select count(*) from account a where to_jsonb(a) ->> 'credit_limit' is null"))
                  .containsExactly("0");
            });
        run.stop().assertDone();
        assertThat(moves).hasPositiveValue();
      }
      RunningCommand.catchUp(pipeline).assertDone();
      assertThat(RowComparison.of(accounts.rows(), target, "account").differingRows()).isZero();

      List<String> versions = target.rows("select xmin from account order by id");
      RunningCommand.catchUp(pipeline).assertDone();
      assertThat(target.rows("select xmin from account order by id"))
          .as("backfilled once")
          .isEqualTo(versions);
    }
  }

  private static void move(Database bank, Table accounts, int from) {
    bank.transaction(
        tx -> {
          tx.delete(accounts, from);
          tx.update(accounts, List.of(ACCOUNTS - 1 - from), Map.of("balance", 200));
        });
  }
}
