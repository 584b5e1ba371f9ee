package espelho.lab.bench;

import espelho.commit.store.Marker;
import espelho.commit.store.MarkerStore;
import espelho.commit.store.MarkerTableEntry;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.TablePhase;
import espelho.lab.pipeline.PipelineYaml;
import espelho.model.TableName;
import espelho.state.directory.StateDirectory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * Reloads Orders twice, each time in a new JVM: beside a table that keeps changing, and then alone.
 * Measures both reloads, and the other table's lag during the first.
 */
final class ReloadRun implements AutoCloseable {
  private static final String PIPELINE = "bench";
  private static final TableLayout RELOADED = TableLayout.ORDERS;
  private static final TableLayout STREAMED = TableLayout.LIVE_ORDERS;
  private static final int STREAMED_ROWS = 50_000;
  private static final List<String> SOURCES = List.of("kafka", "stand_in");

  /** Of the rate that the writer should hold; below it, the run is no measurement. */
  private static final double LEAST_SHARE_OF_RATE = 0.95;

  private static final Duration POLL = Duration.ofMillis(50);
  private static final Duration TIMEOUT = Duration.ofMinutes(15);
  private static final Duration DRAIN_TIMEOUT = Duration.ofSeconds(60);
  private static final Duration WRITING_AROUND_RELOAD = Duration.ofSeconds(1);
  private static final String COMMIT_MICROS =
      "(extract(epoch from pg_xact_commit_timestamp(xmin)) * 1e6)::int8";

  /**
   * The times of one load, in microseconds.
   *
   * @param streaming when the marker was seen to have every table streaming
   */
  private record Load(long launch, long firstCommit, long streaming, Map<String, Double> cpu) {}

  private final BenchServers servers;
  private final BenchResults results;
  private final String name;
  private final ReloadSource source;
  private final BenchTarget target;
  private final Path folder;
  private final PipelineYaml pipeline;
  private int loadSuffix;
  private JobProcess job;

  private ReloadRun(BenchServers servers, BenchResults results, String name, ReloadSource source)
      throws IOException, SQLException {
    this.servers = servers;
    this.results = results;
    this.name = name;
    this.source = source;
    target = new BenchTarget(servers.postgres(), RELOADED);
    target.database().execute(STREAMED.ddl());
    folder = servers.newFolder();
    pipeline = new PipelineYaml(PIPELINE, folder).to(target.database());
    source.configure(pipeline);
    servers.configure(pipeline, Map.of());
    for (TableLayout layout : List.of(RELOADED, STREAMED)) {
      pipeline.table(sourceName(layout), "id", layout.tables.get(0));
    }
  }

  static ReloadRun fromKafka(BenchServers servers, BenchResults results)
      throws IOException, SQLException {
    return new ReloadRun(
        servers, results, SOURCES.get(0), new ReloadSource.Kafka(servers.broker()));
  }

  static ReloadRun fromStandIn(BenchServers servers, BenchResults results)
      throws IOException, SQLException {
    return new ReloadRun(servers, results, SOURCES.get(1), new ReloadSource.StandIn());
  }

  void measure(int rows, int rounds) throws Exception {
    EventGenerator reloaded = new EventGenerator(BenchWorkload.of(RELOADED, rows, 0));
    EventGenerator streamed = new EventGenerator(BenchWorkload.of(STREAMED, STREAMED_ROWS, 0));
    source.create(RELOADED, reloaded.load());
    source.create(STREAMED, streamed.load());
    load();
    for (int round = 0; round < rounds; round++) {
      settle();
      PacedWriter writer = new PacedWriter(streamed, changes -> source.write(STREAMED, changes));
      Load beside;
      try (writer) {
        Thread.sleep(WRITING_AROUND_RELOAD.toMillis());
        beside = load();
        Thread.sleep(WRITING_AROUND_RELOAD.toMillis());
      }
      awaitRows(STREAMED, streamed);
      recordReload("beside", beside, reloaded);
      recordLag(beside, writer);
    }

    pipeline.withoutTable(sourceName(STREAMED));
    for (int round = 0; round < rounds; round++) {
      settle();
      recordReload("alone", load(), reloaded);
    }
    results.ratio(
        name + "_reload_beside_vs_alone", name + "_reload.alone", name + "_reload.beside");
    for (String key : List.of("lag_during_reload_p99_ms", "reload_beside_vs_alone")) {
      results.highest(key, SOURCES.stream().map(each -> each + "_" + key).toList());
    }
  }

  @Override
  public void close() throws Exception {
    try (target;
        source) {
      if (job != null) {
        job.close();
      }
    }
  }

  /**
   * Keeps the earlier steps' dirty pages, and the garbage of the stand-in's JVM, out of the next.
   */
  private void settle() throws Exception {
    target.flushToDisk();
    System.gc();
  }

  /**
   * Stops the job, if any, and runs it with a new {@code load_suffix} until every table streams.
   */
  private Load load() throws Exception {
    if (job != null) {
      job.close();
    }
    pipeline.tableSetting(sourceName(RELOADED), "load_suffix", ++loadSuffix);
    long launch = nowMicros();
    job = JobProcess.espelho(pipeline, folder, servers.javaFlags());
    ReplicaState first =
        awaitMarker(replica -> 1000 * replica.stats().committedAtMillis() > launch);
    CpuUsage before = new CpuUsage(job.process().toHandle(), servers.postmaster());
    awaitMarker(replica -> replica.tables().values().stream().allMatch(ReloadRun::streams));
    return new Load(
        launch,
        1000 * first.stats().committedAtMillis(),
        nowMicros(),
        new CpuUsage(job.process().toHandle(), servers.postmaster()).since(before));
  }

  private static boolean streams(MarkerTableEntry table) {
    return table.stage() == MarkerTableEntry.Stage.LIVE
        && table.load().phase() == TablePhase.STREAMING;
  }

  private ReplicaState awaitMarker(Predicate<ReplicaState> condition) throws Exception {
    MarkerStore markers = StateDirectory.of(pipeline.stateDir().toString(), PIPELINE).markers();
    TableName orders = new TableName(TableLayout.SOURCE_SCHEMA, RELOADED.tables.get(0));
    for (Instant end = Instant.now().plus(TIMEOUT); Instant.now().isBefore(end); ) {
      job.requireRunning();
      Optional<ReplicaState> found =
          markers
              .read()
              .map(Marker::replica)
              .filter(
                  replica ->
                      replica.tables().get(orders).loadSuffix().equals(String.valueOf(loadSuffix)))
              .filter(condition);
      if (found.isPresent()) {
        return found.get();
      }
      Thread.sleep(POLL.toMillis());
    }
    throw new IllegalStateException("The load did not end:\n" + Files.readString(job.log()));
  }

  private void awaitRows(TableLayout layout, EventGenerator generator) throws Exception {
    RowChecksum expected = generator.checksum();
    Instant end = Instant.now().plus(DRAIN_TIMEOUT);
    for (RowChecksum found = target.checksum(layout);
        !found.equals(expected);
        found = target.checksum(layout)) {
      job.requireRunning();
      if (Instant.now().isAfter(end)) {
        throw new IllegalStateException(
            layout + " has " + found + " in place of " + expected + ".");
      }
      Thread.sleep(10 * POLL.toMillis());
    }
  }

  /** The reload's time ends with the commit of its last row, which PostgreSQL knows exactly. */
  private void recordReload(String how, Load load, EventGenerator reloaded) throws Exception {
    awaitRows(RELOADED, reloaded);
    String[] commits =
        target
            .database()
            .rows(
                "select min(at), max(at) from (select "
                    + COMMIT_MICROS
                    + " as at from orders) rows")
            .get(0)
            .split("\\|");
    if (Long.parseLong(commits[0]) < load.launch()) {
      throw new IllegalStateException("Orders still has rows of its earlier load.");
    }
    long end = Long.parseLong(commits[1]);
    double seconds = (end - Math.min(load.firstCommit(), Long.parseLong(commits[0]))) / 1e6;
    results.add(name + "_reload." + how, new RunTimer.Timing(seconds, load.cpu()));
    results.medianOfRounds(name + "_reload_" + how + "_s", seconds);
    results.medianOfRounds(name + "_reload_" + how + "_from_launch_s", (end - load.launch()) / 1e6);
  }

  private void recordLag(Load load, PacedWriter writer) {
    Map<Long, Long> commits = new HashMap<>();
    for (String row :
        target
            .database()
            .rows(
                "select (extract(epoch from updated_at) * 1e6)::int8, "
                    + COMMIT_MICROS
                    + " from live_orders")) {
      String[] times = row.split("\\|");
      commits.put(Long.valueOf(times[0]), Long.valueOf(times[1]));
    }
    // The marker is written after its commit, and polling it can miss the first.
    long from =
        commits.values().stream()
            .filter(at -> at > load.launch())
            .reduce(load.firstCommit(), Math::min);
    double rate = writer.rate(from, load.streaming());
    if (rate < LEAST_SHARE_OF_RATE * PacedWriter.CHANGES_PER_SECOND) {
      throw new IllegalStateException(
          "The writer reached only %.0f changes a second. Repeat this on a quiet machine."
              .formatted(rate));
    }
    ChangeLags lags =
        ChangeLags.of(writer.changes(), source::logOf, commits, from, load.streaming());
    results.medianOfRounds(name + "_changes_per_s_during_reload", rate);
    results.medianOfRounds(name + "_lag_during_reload_p50_ms", lags.millisAt(50));
    results.highestOfRounds(name + "_lag_during_reload_p99_ms", lags.millisAt(99));
    results.highestOfRounds(name + "_lag_during_reload_max_ms", lags.millisAt(100));
  }

  private static String sourceName(TableLayout layout) {
    return TableLayout.SOURCE_SCHEMA + "." + layout.tables.get(0);
  }

  private static long nowMicros() {
    return ChronoUnit.MICROS.between(Instant.EPOCH, Instant.now());
  }
}
