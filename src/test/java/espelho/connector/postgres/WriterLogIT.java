package espelho.connector.postgres;

import static espelho.connector.postgres.TestReplica.assertFails;
import static espelho.connector.postgres.TestReplica.source;
import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.CapturedLog;
import espelho.model.Batch;
import espelho.model.EspelhoException.Kind;
import espelho.model.LoadPlan;
import espelho.model.SourceEvent;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** What the log says of the writer's work. */
class WriterLogIT extends ReplicaFixture {
  private static final String DDL =
      """
      create schema espelho authorization $ROLE;
      create table t (id int primary key, v varchar(9) check (v <> 'secret'), old int);
      alter table t owner to $ROLE
      """;

  @AutoClose private final CapturedLog log = new CapturedLog("espelho.connector.postgres");

  @Test
  void emptyingAndPublishingAreLoggedOnceCommitted() {
    given(DDL, "t id");
    PostgresTarget target = replica.acquire();
    Batch row = replica.load("t", "{'id':1,'v':'a'}");

    target.truncate(List.of(source("t")));
    TestReplica.apply(
        target, new Batch(source("t"), Batch.Kind.CLEAR, row.shape(), new byte[0], List.of()));
    target.createStagingTable(source("t"));
    target.routeToStaging(Set.of(source("t")));
    PlainTargetWrites.load(target, List.of(row));
    target.publish(Map.of(source("t"), LoadPlan.DEFAULT));

    assertThat(log.text())
        .containsSubsequence(
            "on PostgreSQL at 127.0.0.1:" + replica.database.port(),
            "Emptied public.t before its load.",
            "Emptied public.t because its source was truncated.",
            "staging table for the load of public.t",
            "Published the staged load of public.t.");
  }

  @Test
  void eachChangeOfAColumnIsLoggedOnce() {
    given(DDL, "t id");
    PostgresTarget target = replica.acquire();
    SourceEvent.NewColumn price = new SourceEvent.NewColumn(source("t"), "price", "integer");

    assertFails(() -> target.addMissingColumns(Map.of(source("t"), Set.of(price))), Kind.TRANSIENT);
    replica.database.execute("alter table t alter v type text, drop old");
    target.acquire("again");
    target.acquire("again");

    assertThat(log.text())
        .containsOnlyOnce("Added the column \"price\" integer to public.t.")
        .containsOnlyOnce("public.t has the new column price")
        .containsOnlyOnce("is now v text.")
        .containsOnlyOnce("public.t has lost the column old.");
  }

  @Test
  void aRepeatedTransactionIsLoggedWithoutTheRow() {
    given(DDL, "t id");
    PostgresTarget target = replica.acquire();

    assertFails(
        () -> TestReplica.apply(target, replica.upsert("t", "{'id':1,'v':'secret'}")),
        Kind.BAD_RECORD);

    assertThat(log.text())
        .contains("refused a write to public.t", "t_v_check", "Repeating the transaction")
        .doesNotContain("secret", replica.database.password());
  }
}
