package espelho.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import espelho.lab.kafka.TestMessage;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** A backlog larger than the job's whole heap, and a PostgreSQL far slower than the topic. */
class ByteBudgetIT extends KafkaFixture {
  private static final int MIB = 1 << 20;
  private static final int HEAP_MIB = 160;
  private static final int BUFFER_MIB = 8;
  private static final int BACKLOG_MIB = 192;
  private static final int ROW_BYTES = 8 << 10;
  private static final int ROWS = BACKLOG_MIB * MIB / ROW_BYTES;

  /** Two that no checkpoint covers, one that is being written, and the row that overdraws each. */
  private static final int MOST_ROWS_AHEAD = 3 * (BUFFER_MIB * MIB / ROW_BYTES + 2);

  private long mostRowsAhead;

  @Test
  void aSlowTargetSlowsTheReaderWhileCheckpointsCompleteAndTheHeapStaysFlat() throws Exception {
    replica.execute(
        """
        alter table book alter title type text;
        delete from book;
        create function dawdle() returns trigger language plpgsql as $$ begin
          perform pg_sleep(0.05); return null; end $$;
        create trigger dawdle after insert on book for each statement execute function dawdle();
        """);
    String title = "x".repeat(ROW_BYTES);
    topic.sendAll(IntStream.range(0, ROWS).mapToObj(id -> TestMessage.of(book("r", id, title))));
    // The Kafka client holds about eight fetches a reader, besides the budget.
    pipeline
        .set("buffer_mb", BUFFER_MIB)
        .source("properties", Map.of("max.partition.fetch.bytes", MIB));

    try (RunningCommand run =
        RunningCommand.startJar("-Xmx" + HEAP_MIB + "m", "run", pipeline.write())) {
      run.awaitOutput("lib.Book: loading");
      JobRestClient rest = new JobRestClient(run);
      String rowsRead = rowsReadPage(run, rest);
      followUntil(ROWS / 4, run, rest, rowsRead);
      long earlyHeap = run.liveHeapBytes();
      followUntil(ROWS * 3 / 4, run, rest, rowsRead);
      long lateHeap = run.liveHeapBytes();
      followUntil(ROWS, run, rest, rowsRead);
      // The gap means something only if this metric counts the rows. It adds a health report for
      // each reader, and the starting position of the partition that the second takes over.
      run.awaitThat(
          () -> assertThat(rest.get(rowsRead).at("/0/sum").asInt()).isBetween(ROWS, ROWS + 3));
      JsonNode checkpoints = rest.get("/checkpoints");

      System.out.printf(
          "Live heap %d then %d MiB; read at most %d KiB ahead; largest checkpoint %d KiB; %s%n",
          earlyHeap / MIB,
          lateHeap / MIB,
          mostRowsAhead * ROW_BYTES >> 10,
          checkpoints.at("/summary/state_size/max").asLong() >> 10,
          checkpoints.get("counts"));
      assertThat(mostRowsAhead).isLessThanOrEqualTo(MOST_ROWS_AHEAD);
      assertThat(lateHeap - earlyHeap).isLessThan(6L * BUFFER_MIB * MIB);
      assertThat(checkpoints.at("/summary/state_size/max").asLong())
          .isBetween((long) MIB, 3L * BUFFER_MIB * MIB);
      assertThat(checkpoints.at("/counts/restored").asInt(-1)).isZero();
      run.stop().assertDone();
    }
  }

  private void followUntil(int rows, RunningCommand run, JobRestClient rest, String rowsRead) {
    run.awaitThat(
        () -> {
          // Read first: whatever time passes between the two can only make the gap look smaller.
          long read = rest.get(rowsRead).at("/0/sum").asLong();
          long committed = Long.parseLong(replica.rows("select count(*) from book").get(0));
          mostRowsAhead = Math.max(mostRowsAhead, read - committed);
          assertThat(committed).isGreaterThanOrEqualTo(rows);
        });
  }

  private static String rowsReadPage(RunningCommand run, JobRestClient rest) throws Exception {
    String metrics =
        "/vertices/" + rest.get("").at("/vertices/0/id").asText() + "/subtasks/metrics";
    List<String> names = new ArrayList<>();
    run.awaitThat(
        () -> {
          rest.get(metrics).findValuesAsText("id").stream()
              .filter(name -> name.matches("Source.*\\.numRecordsIn"))
              .forEach(names::add);
          assertThat(names).isNotEmpty();
        });
    return metrics + "?get=" + names.get(0);
  }
}
