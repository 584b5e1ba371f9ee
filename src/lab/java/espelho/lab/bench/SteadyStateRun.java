package espelho.lab.bench;

import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.LongStream;

/** A running job under a steady stream of changes, and under none. */
record SteadyStateRun(RunTimer stopwatch, BenchResults results) {
  private static final int CHANGES_PER_SECOND = 10_000;
  private static final Duration STREAM = Duration.ofSeconds(8);
  private static final Duration TAIL = Duration.ofSeconds(2);
  private static final Duration REST = Duration.ofSeconds(15);
  private static final String WAL_BYTES = "select pg_current_wal_insert_lsn() - '0/0'";
  private static final String NEXT_XID =
      "select pg_snapshot_xmax(pg_current_snapshot())::text::int8";

  /** A row's time is when it was due to be produced, so a late producer counts as lag. */
  private static final String LAG_MILLIS =
      "select percentile_disc(%s) within group (order by"
          + " extract(epoch from pg_xact_commit_timestamp(xmin) - updated_at) * 1000)"
          + " from orders where updated_at >= '%s'";

  void lag(KafkaContender reader, Workload workload, int repeats) throws Exception {
    EventGenerator generator = new EventGenerator(workload);
    reader.replica().empty();
    stopwatch.time(reader, generator.load(), generator);
    reader.replica().vacuum();
    List<Double> medians = new ArrayList<>();
    List<Double> tails = new ArrayList<>();
    for (int repeat = 0; repeat < repeats; repeat++) {
      stopwatch.settle(reader);
      CpuUsage before = stopwatch.cpu(reader);
      Instant started = Instant.now();
      reader.send(
          () ->
              LongStream.range(0, STREAM.toSeconds() * CHANGES_PER_SECOND)
                  .mapToObj(
                      n ->
                          generator.change(
                              await(started.plusNanos(n * 1_000_000_000 / CHANGES_PER_SECOND))))
                  .iterator());
      // Working out the checksum would take a core from the last commit.
      Thread.sleep(TAIL.toMillis());
      results.add(
          "lag." + reader.name(), stopwatch.finish(reader, started, before, generator.checksum()));
      medians.add(reader.replica().number(LAG_MILLIS.formatted("0.5", started)));
      tails.add(reader.replica().number(LAG_MILLIS.formatted("0.99", started)));
    }
    results.figure("lag_p50_ms", BenchResults.median(medians));
    results.figure("lag_p99_ms", BenchResults.median(tails));
    results.figure(
        "lag_p99_worst_ms", tails.stream().mapToDouble(tail -> tail).max().orElseThrow());
  }

  void idle(KafkaContender reader) throws Exception {
    BenchTarget replica = reader.replica();
    // The compiler goes on for a while after the work has ended.
    Thread.sleep(REST.toMillis() / 3);
    stopwatch.settle(reader);
    double transactions = replica.number(NEXT_XID);
    double wal = replica.number(WAL_BYTES);
    CpuUsage before = stopwatch.cpu(reader);
    Thread.sleep(REST.toMillis());
    reader.requireRunning();
    RunTimer.Lap rest = new RunTimer.Lap(REST.toSeconds(), stopwatch.cpu(reader).since(before));
    results.add("idle." + reader.name(), rest);
    results.figure("idle_cpu_percent", 100 * rest.cpu().get("client") / rest.seconds());
    results.figure("idle_write_transactions", replica.number(NEXT_XID) - transactions);
    results.figure("idle_wal_bytes", replica.number(WAL_BYTES) - wal);
  }

  private static long await(Instant due) {
    while (Instant.now().isBefore(due)) {
      LockSupport.parkNanos(1_000_000);
    }
    return ChronoUnit.MICROS.between(Instant.EPOCH, due);
  }
}
