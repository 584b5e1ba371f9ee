package espelho.connector.postgres.write;

import static espelho.connector.postgres.TestReplica.apply;
import static espelho.connector.postgres.TestReplica.assertFails;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import espelho.connector.postgres.PostgresTarget;
import espelho.connector.postgres.ReplicaFixture;
import espelho.model.Batch;
import espelho.model.EspelhoException;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class MergeUpsertIT extends ReplicaFixture {
  private static final int ROWS = MergeUpsert.MIN_ROWS;

  /** A trigger on the table would rule MERGE out, so a constraint is what sees the statement. */
  private static final String WATCHED =
      """
      create table seen (entry text);
      create function watch() returns boolean language sql security definer as $$
        insert into seen
        select lower(substring(current_query() from '[a-z]+')) || ' ' || current_setting('enable_seqscan');
        select true$$;
      create table t (id int generated always as identity primary key, v int unique check (watch()),
        code varchar(3));
      """;

  @Test
  void aLargeBatchUpdatesAndInsertsAndLeavesThePlannerAsItWas() {
    given(WATCHED, "t id");
    PostgresTarget target = replica.acquire();
    apply(target, replica.upsert("t", "{'id':1,'v':-1,'code':'old'}"));

    apply(target, rows(id -> id + ",'code':null"), replica.upsert("t", "{'id':0,'v':0,'code':''}"));

    assertThat(replica.rows("t")).hasSize(ROWS + 1).startsWith("0|0|", "1|1|NULL", "2|2|NULL");
    assertThat(replica.database.rows("select entry, count(*) from seen group by 1 order by 1"))
        .containsExactly("insert on|2", "merge off|" + ROWS);
  }

  @Test
  void aValueThatIsTooLongIsRejectedAndNotCut() {
    given(WATCHED, "t id");
    Batch batch = rows(id -> id + ",'code':'" + (id == 700 ? "abc" : "ab") + "'");
    replica.database.execute("alter table t alter code type varchar(2)");

    assertFails(
        () -> apply(replica.acquire(), batch),
        EspelhoException.Kind.BAD_RECORD,
        "code",
        "offset 699");
    assertThat(replica.rows("t")).isEmpty();
  }

  @Test
  void rowsOfALargeBatchMaySwapAUniqueValue() {
    given(WATCHED, "t id");
    PostgresTarget target = replica.acquire();
    apply(target, rows(id -> id + ",'code':'old'"));

    apply(target, rows(id -> (id <= 2 ? 3 - id : id) + ",'code':'new'"));

    assertThat(replica.rows("t")).hasSize(ROWS).startsWith("1|2|new", "2|1|new", "3|3|new");
  }

  @Test
  void aGeneratedColumnKeepsATableToOnConflict() {
    given(WATCHED + "alter table t add bucket int generated always as (id % 16) stored", "t id");

    apply(replica.acquire(), rows(id -> id + ",'code':null"));

    assertThat(replica.database.rows("select distinct entry from seen"))
        .containsExactly("insert on");
  }

  @Test
  void aKeyThatLosesItsIndexStopsTheWrite() {
    given(WATCHED, "t id");
    PostgresTarget target = replica.acquire();
    replica.database.execute("alter table t drop constraint t_pkey");

    assertThatThrownBy(() -> apply(target, rows(id -> id + ",'code':null")))
        .isInstanceOf(EspelhoException.class)
        .hasMessageContaining("42P10");
    assertThat(replica.rows("t")).isEmpty();
  }

  private Batch rows(IntFunction<String> rest) {
    return replica.batch(
        Batch.Kind.UPSERT,
        "t",
        IntStream.rangeClosed(1, ROWS)
            .mapToObj(id -> "{'id':" + id + ",'v':" + rest.apply(id) + "}")
            .toList());
  }
}
