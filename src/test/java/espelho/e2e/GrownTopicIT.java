package espelho.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import espelho.lab.kafka.TestMessage;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Keys that moved when their topic gained partitions. It has two at first. */
class GrownTopicIT extends KafkaFixture {
  /** Enough that a reader of another partition would be through long before. */
  private static final int BACKLOG = 30_000;

  @Test
  void aFirstRunANewSuffixAndAReloadAllKeepAMovedKeyInOrder() {
    sendBacklog(0);
    topic.growTo(4);
    topic.send(3, delete(BACKLOG));

    RunningCommand.catchUp(pipeline).assertDone();
    assertThat(lastBooks()).containsExactly("29998|old", "29999|old");
    RunningCommand.catchUp(pipeline.set("group_id_suffix", "v2")).assertDone();
    assertThat(lastBooks()).containsExactly("29998|old", "29999|old");
    RunningCommand.catchUp(pipeline.tableSetting("lib.Book", "load_suffix", "2")).assertDone();
    assertThat(lastBooks()).containsExactly("29998|old", "29999|old");
  }

  @Test
  void aBacklogMaySpanTheGrowthAndKeysMayMoveBetweenOldPartitions() {
    topic.send(0, book("c", -1, "first"));
    topic.send(1, book("c", -2, "first"));
    RunningCommand.catchUp(pipeline).assertDone();
    sendBacklog(1);
    topic.growTo(3);
    topic.send(0, delete(BACKLOG));

    RunningCommand.catchUp(pipeline).assertDone("resumes");
    assertThat(lastBooks()).containsExactly("29998|old", "29999|old");

    topic.send(1, book("u", BACKLOG - 2, "new"));
    topic.send(2, book("u", BACKLOG - 1, "new"));
    RunningCommand.catchUp(pipeline.set("parallelism", 3)).assertDone("resumes");
    assertThat(lastBooks()).containsExactly("29998|new", "29999|new");
  }

  @Test
  void aRunningJobThatIsBehindKeepsTheOrderWithoutARestart() {
    topic.send(0, book("c", -1, "first"));
    topic.send(1, book("c", -2, "first"));
    RunningCommand.catchUp(pipeline).assertDone();
    replica.execute(
        """
        alter table book alter title type text;
        create table gate (open boolean);
        create function wait_at_gate() returns trigger language plpgsql as $$ begin
          while not exists (select from gate) loop perform pg_sleep(0.02); end loop;
          return null; end $$;
        create trigger gate after insert on book for each statement execute function wait_at_gate();
        """);
    String padding = "x".repeat(500);
    topic.sendAll(
        IntStream.range(0, BACKLOG - 2)
            .mapToObj(id -> TestMessage.of(book("c", id, padding)).toPartition(1)));
    topic.send(1, book("c", BACKLOG, "old"));
    pipeline
        .set("buffer_mb", 1)
        .source("properties", Map.of("partition.discovery.interval.ms", 50));

    try (RunningCommand run = RunningCommand.start("run", pipeline.write())) {
      run.awaitThat(
          () ->
              assertThat(replica.rows("select from pg_stat_activity where wait_event = 'PgSleep'"))
                  .isNotEmpty());
      topic.growTo(3);
      topic.send(2, delete(BACKLOG));
      replica.execute("insert into gate values (true)");
      topic.send(1, book("c", BACKLOG - 2, "new"));
      topic.send(2, book("c", BACKLOG - 1, "new"));
      run.awaitThat(() -> assertThat(lastBooks()).contains("29998|new", "29999|new"));
      assertThat(lastBooks()).hasSize(2);
      assertThat(run.stop().assertDone().output()).doesNotContain("Restarting");
    }
  }

  @Test
  void aTopicThatAlwaysHadItsPartitionsIsReadOnceAndByEveryReader() throws Exception {
    int messages = 2 * BACKLOG;
    topic.sendAll(
        IntStream.range(0, messages).mapToObj(id -> TestMessage.of(book("c", id, "old"))));

    try (RunningCommand run = RunningCommand.start("run", pipeline.write())) {
      run.awaitThat(
          () ->
              assertThat(replica.rows("select count(*) from book")).containsExactly("" + messages));
      JobRestClient rest = new JobRestClient(run);
      String page = "/vertices/" + rest.get("").at("/vertices/0/id").asText() + "/subtasks/metrics";
      run.awaitThat(
          () -> {
            List<String> names =
                rest.get(page).findValuesAsText("id").stream()
                    .filter(name -> name.matches("Source.*\\.numRecordsIn"))
                    .toList();
            assertThat(names).isNotEmpty();
            JsonNode read = rest.get(page + "?get=" + names.get(0)).path(0);
            // Each reader adds a health report, and the second may add its starting position.
            assertThat(read.path("sum").asInt()).isBetween(messages, messages + 3);
            assertThat(read.path("min").asInt()).isGreaterThan(messages / 10);
          });
    }
  }

  private void sendBacklog(int partition) {
    topic.sendAll(
        IntStream.rangeClosed(1, BACKLOG)
            .mapToObj(id -> TestMessage.of(book("c", id, "old")).toPartition(partition)));
  }

  private static String delete(int id) {
    return "d lib.Book {\"ID\":" + id + "}";
  }

  private List<String> lastBooks() {
    return replica.rows("select id, title from book where id >= " + (BACKLOG - 2) + " order by id");
  }
}
