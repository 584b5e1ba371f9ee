package espelho.lab.bench;

import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.LongStream;

/** Measures a running job's lag under a constant rate of changes, and its cost when idle. */
record SteadyStateRun(RunTimer timer, BenchResults results) {
  private static final int CHANGES_PER_SECOND = 10_000;
  private static final Duration STREAM_PERIOD = Duration.ofSeconds(8);
  private static final Duration WARM_UP_PERIOD = Duration.ofSeconds(4);
  private static final Duration IDLE_PERIOD = Duration.ofSeconds(15);
  private static final String WAL_BYTES = "select pg_current_wal_insert_lsn() - '0/0'";
  private static final String NEXT_XID =
      "select pg_snapshot_xmax(pg_current_snapshot())::text::int8";

  /** A row's timestamp is when it was due to be produced, so a late producer counts as lag. */
  private static final String LAG_MILLIS =
      "select percentile_disc(%s) within group (order by"
          + " extract(epoch from pg_xact_commit_timestamp(xmin) - updated_at) * 1000)"
          + " from orders where updated_at >= '%s'";

  /**
   * Records {@code <name>_p99_ms} and its like for Espelho, and {@code peer_<name>_p99_ms} for the
   * peer.
   *
   * @param generator has made the rows that the contender has
   */
  void lag(String name, KafkaContender contender, EventGenerator generator, int repeats)
      throws Exception {
    String keys = contender.kind.keyPrefix() + name + "_";
    BenchTarget target = contender.target();
    target.vacuum();
    Instant first = Instant.now();
    stream(contender, generator, first, WARM_UP_PERIOD);
    for (int repeat = 0; repeat < repeats; repeat++) {
      target.flushToDisk();
      CpuUsage before = timer.cpu(contender);
      Instant started = Instant.now();
      stream(contender, generator, started, STREAM_PERIOD);
      results.add(
          name + "." + contender.name(),
          new RunTimer.Timing(
              Duration.between(started, Instant.now()).toNanos() / 1e9,
              timer.cpu(contender).since(before)));
      double p99 = target.queryNumber(LAG_MILLIS.formatted("0.99", started));
      results.medianOfRounds(
          keys + "p50_ms", target.queryNumber(LAG_MILLIS.formatted("0.5", started)));
      results.medianOfRounds(keys + "p99_ms", p99);
      results.highestOfRounds(keys + "p99_worst_ms", p99);
    }
    timer.awaitRows(contender, first, generator);
  }

  /** Returns once the target shows the last change. */
  private void stream(
      KafkaContender contender, EventGenerator generator, Instant started, Duration period)
      throws Exception {
    contender.send(
        () ->
            LongStream.range(0, period.toSeconds() * CHANGES_PER_SECOND)
                .mapToObj(
                    n ->
                        generator.change(
                            await(started.plusNanos(n * 1_000_000_000 / CHANGES_PER_SECOND))))
                .iterator());
    timer.awaitLastEvents(contender, generator);
  }

  void idle(String prefix, JobContender contender) throws Exception {
    BenchTarget target = contender.target();
    // The JIT compiler keeps running for a while after the work has ended.
    Thread.sleep(IDLE_PERIOD.toMillis() / 3);
    contender.target().flushToDisk();
    double transactions = target.queryNumber(NEXT_XID);
    double wal = target.queryNumber(WAL_BYTES);
    CpuUsage before = timer.cpu(contender);
    Thread.sleep(IDLE_PERIOD.toMillis());
    contender.requireRunning();
    RunTimer.Timing idle =
        new RunTimer.Timing(IDLE_PERIOD.toSeconds(), timer.cpu(contender).since(before));
    results.add(prefix + "idle." + contender.name(), idle);
    results.figure(prefix + "idle_cpu_percent", 100 * idle.cpu().get("client") / idle.seconds());
    results.figure(
        prefix + "idle_compiling_percent",
        100 * idle.cpu().getOrDefault("jit", 0.0) / idle.seconds());
    results.figure(prefix + "idle_write_transactions", target.queryNumber(NEXT_XID) - transactions);
    results.figure(prefix + "idle_wal_bytes", target.queryNumber(WAL_BYTES) - wal);
  }

  private static long await(Instant due) {
    while (Instant.now().isBefore(due)) {
      LockSupport.parkNanos(1_000_000);
    }
    return ChronoUnit.MICROS.between(Instant.EPOCH, due);
  }
}
