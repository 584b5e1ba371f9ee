package espelho.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.kafka.TestMessage;
import java.sql.Connection;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

/** A job with {@code apply: parallel} dies between the parts of a commit. */
class KilledSplitCommitIT extends KafkaFixture {
  private static final int KEYS = 40_000;
  private static final String SESSIONS = "pg_stat_activity where usename = '$ROLE'";

  /** Holds up a commit of three parts or more, when all are written and none has committed. */
  private static final String PAUSE =
      """
      create function pause() returns trigger language plpgsql as $$ begin
        if (select count(backend_xid) from pg_stat_activity where usename = session_user) >= 3 then
          perform pg_advisory_xact_lock(1);
        end if;
        return null; end $$;
      create trigger pause after update on espelho.commit_record for each row execute function pause()
      """;

  private final Map<Integer, String> books = new TreeMap<>();

  @Test
  void theNextRunFinishesTheBacklogAndTheTableIsEqual() throws Exception {
    replica.execute("create schema espelho authorization $ROLE");
    pipeline.target("apply", "parallel").set("checkpoint_interval", "2 s");
    topic.send(write("c", -1, "first"));
    RunningCommand.catchUp(pipeline).assertDone();
    replica.execute(PAUSE);
    topic.sendAll(backlog().stream().map(TestMessage::of));

    try (Connection holder = replica.connect();
        Statement lock = holder.createStatement()) {
      lock.execute("select pg_advisory_lock(1)");
      try (RunningCommand run = RunningCommand.startJar("", "run", pipeline.write())) {
        run.awaitThat(
            () ->
                assertThat(
                        replica.rows(
                            "select pid from " + SESSIONS + " and wait_event = 'advisory'"))
                    .hasSize(1));
        List<String> record = replica.rows("select xmin from espelho.commit_record");
        List<String> rows = replica.rows("select count(*) from book");
        // The newest session has the last of the other parts, so the ones before it do commit.
        replica.execute("alter role $ROLE connection limit 0");
        replica.execute(
            "select pg_terminate_backend(pid, 5000) from (select pid from %s order by backend_start desc limit 1) newest"
                .formatted(SESSIONS));
        lock.execute("select pg_advisory_unlock(1)");
        run.awaitOutput("PostgreSQL failed while committing");
        run.kill();

        assertThat(replica.rows("select count(*) from book")).isNotEqualTo(rows);
        assertThat(replica.rows("select xmin from espelho.commit_record")).isEqualTo(record);
      }
    }
    replica.execute("alter role $ROLE connection limit -1");
    RunningCommand.catchUp(pipeline).assertDone();

    List<String> expected = new ArrayList<>();
    books.forEach((id, title) -> expected.add(id + "|" + title));
    assertThat(replica.rows("select id, title from book order by id")).isEqualTo(expected);
  }

  /** Inserts, among which earlier rows are updated and deleted. */
  private List<String> backlog() {
    List<String> lines = new ArrayList<>();
    for (int id = 0; id < KEYS; id++) {
      lines.add(write("c", id, "new"));
      if (id % 3 == 0) {
        lines.add(write("u", id / 2, "after " + id));
      } else if (id % 7 == 0) {
        books.remove(id / 3);
        lines.add("d lib.Book {\"ID\":%d}".formatted(id / 3));
      }
    }
    return lines;
  }

  private String write(String op, int id, String title) {
    books.put(id, title);
    return book(op, id, title);
  }
}
