package espelho.connector.postgres.write;

import static espelho.connector.postgres.TestReplica.apply;
import static espelho.connector.postgres.TestReplica.assertFails;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import espelho.connector.postgres.PostgresTarget;
import espelho.connector.postgres.ReplicaFixture;
import espelho.model.Batch;
import espelho.model.EspelhoException;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class NewRowsCopyIT extends ReplicaFixture {
  private static final int ROWS = Batch.MIN_NEW_ROWS;

  /** A trigger on the table would rule COPY out, so a constraint is what sees the statement. */
  private static final String WATCHED =
      """
      create table seen (entry text);
      create function watch() returns boolean language sql security definer as $$
        insert into seen select lower(substring(current_query() from '[a-z]+'));
        select true$$;
      create table t (id text primary key, v int unique check (watch()) check (v <> -1));
      """;

  @Test
  void newRowsAreCopied() {
    given(WATCHED, "t id");
    apply(replica.acquire(), newRows(id -> "" + id));

    assertThat(replica.rows("t")).hasSize(ROWS);
    assertThat(statements()).containsExactly("copy");
  }

  @Test
  void aKeyThatIsThereAlreadyIsUpdated() {
    given(WATCHED, "t id");
    PostgresTarget target = replica.acquire();
    apply(target, replica.upsert("t", "{'id':'700','v':0}"));
    apply(target, newRows(id -> "" + id));

    assertThat(replica.rows("t")).hasSize(ROWS).contains("700|700");
  }

  @Test
  void aRejectedRowIsNamedAndNothingIsWritten() {
    given(WATCHED, "t id");

    assertFails(
        () -> apply(replica.acquire(), newRows(id -> id == 700 ? "-1" : "" + id)),
        EspelhoException.Kind.BAD_RECORD,
        "offset 699");
    assertThat(replica.rows("t")).isEmpty();
  }

  @Test
  void aTriggerSeesNoCopy() {
    given(
        WATCHED
            + """
            create function pass() returns trigger language plpgsql as 'begin return new; end';
            create trigger pass before insert on t for each row execute function pass();
            """,
        "t id");
    apply(replica.acquire(), newRows(id -> "" + id));

    assertThat(replica.rows("t")).hasSize(ROWS);
    assertThat(statements()).doesNotContain("copy");
  }

  @Test
  void aKeyThatLosesItsIndexStopsTheWrite() {
    given(WATCHED, "t id");
    PostgresTarget target = replica.acquire();
    replica.database.execute("alter table t drop constraint t_pkey");

    assertThatThrownBy(() -> apply(target, newRows(id -> "" + id)))
        .isInstanceOf(EspelhoException.class)
        .hasMessageContaining("42P10");
    assertThat(replica.rows("t")).isEmpty();
  }

  private List<String> statements() {
    return replica.database.rows("select distinct entry from seen");
  }

  private Batch newRows(IntFunction<String> value) {
    return replica
        .batch(
            Batch.Kind.UPSERT,
            "t",
            IntStream.rangeClosed(1, ROWS)
                .mapToObj(id -> "{'id':'" + id + "','v':" + value.apply(id) + "}")
                .toList())
        .withPresumedNew(true);
  }
}
