package espelho.query;

import static org.awaitility.Awaitility.await;

import espelho.e2e.FinishedCommand;
import java.sql.Connection;
import java.sql.Statement;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;

/** A PostgreSQL table that is truncated after a snapshot would read as empty in it. */
class SourceRewritesIT extends QueryFixture {

  /** The gate is immutable, so with a constant it holds a pass up while a query is planned. */
  private static final String TABLES =
      """
      create table src.first (id int primary key); create table first (id int primary key); insert into src.first values (1);
      create table src.log (id int, hidden int); insert into src.log values (1); create view src.evt as select * from src.log;
      revoke all on src.log, src.evt from $ROLE; grant select (id) on src.evt to $ROLE;
      create table evt (id int primary key); insert into evt values (1);
      create function gate(id int) returns boolean immutable language plpgsql as $$ begin
        if current_setting('transaction_isolation') = 'repeatable read' then perform pg_advisory_xact_lock_shared(1); end if;
        return true; end $$
      """;

  @Test
  void aTruncateWaitsForThePassWhichGivesWayAndDeletesNothing() throws Exception {
    reloadDuring("gate(id)").assertFailed("waiting to truncate or alter");
    expectIds(1);
    expect("select id from first", "1");

    run().assertDone();
    expectIds(2);
  }

  @Test
  void aTruncateBeforeTheLockMakesThePassTakeANewSnapshot() throws Exception {
    reloadDuring("gate(0)").assertDone();
    expectIds(2);
  }

  private FinishedCommand reloadDuring(String filter) throws Exception {
    given(TABLES);
    map("src.first", "id", "watermark_columns: [id], filter: '" + filter + "'");
    map("mode: full_refresh, allow_empty: true");
    try (Connection gate = db.connect();
        Statement statement = gate.createStatement()) {
      statement.execute("select pg_advisory_lock(1)");
      CompletableFuture<FinishedCommand> pass = inBackground(this::run);
      await().atMost(Duration.ofSeconds(60)).until(() -> isAwaited("advisory"));
      CompletableFuture<Boolean> reload =
          inBackground(
              () -> {
                db.execute("begin; truncate src.log; insert into src.log values (2); commit");
                return true;
              });
      await().until(() -> reload.isDone() || isAwaited("relation"));
      statement.execute("select pg_advisory_unlock(1)");
      reload.get();
      return pass.get();
    }
  }

  private static <T> CompletableFuture<T> inBackground(Supplier<T> work) {
    return CompletableFuture.supplyAsync(work, task -> new Thread(task).start());
  }

  private boolean isAwaited(String lock) {
    return !db.rows(
            "select pid from pg_stat_activity where datname = '$ROLE' and wait_event = '"
                + lock
                + "'")
        .isEmpty();
  }
}
