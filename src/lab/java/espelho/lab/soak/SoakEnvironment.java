package espelho.lab.soak;

import espelho.lab.TempWorkspace;
import espelho.lab.flink.ClusterOptions;
import espelho.lab.flink.FlinkCluster;
import espelho.lab.flink.FlinkProcess;
import espelho.lab.pipeline.PipelineYaml;
import espelho.lab.pipeline.RowComparison;
import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.apache.commons.io.filefilter.IOFileFilter;
import org.apache.commons.io.filefilter.SuffixFileFilter;

/** The servers, Flink cluster, jobs and auditor of one soak run, on which the faults act. */
final class SoakEnvironment implements AutoCloseable {
  static final Duration QUERY_TIMEOUT = Duration.ofSeconds(3);
  static final Duration RELOAD_DURATION = Duration.ofSeconds(5);
  static final int PARALLELISM = 2;

  static final Duration TIME_TO_CATCH_UP = Duration.ofSeconds(45);
  private static final Duration SLOW_LOAD_DURATION = Duration.ofSeconds(15);
  private static final String NAME = "soak";
  private static final int BYTES_PER_ROW = 120;
  private static final Duration CLEANUP_TIMEOUT = Duration.ofSeconds(20);

  /** A job spans both TaskManagers, and two jobs fit on either. */
  private static final ClusterOptions CLUSTER =
      ClusterOptions.DEFAULT
          .withTaskManagers(2)
          .withHighAvailability()
          .with("taskmanager.numberOfTaskSlots", "4")
          .with("taskmanager.load-balance.mode", "SLOTS")
          .with("heartbeat.timeout", "10 s");

  final TempWorkspace workspace = new TempWorkspace("espelho-soak-");
  final SoakLog log;
  final BankWorkload bank;
  final SoakOptions options;
  final SoakSource source;
  final SoakTraffic traffic;
  final SoakTarget target;
  final FlinkCluster cluster;
  final SoakJob job;
  final ReplicaAuditor auditor;
  final ObservedLoads loads = new ObservedLoads();
  final ClearKeySearch clearKeys;

  /** Present with --via-kafka. */
  final Optional<PublisherJob> publisher;

  private final SideWorkload side;
  private final Optional<SplitCommits> splits;
  private final Optional<SecondaryIndexes> indexes;
  private final Map<AccountTable, Integer> expectedTruncations = new EnumMap<>(AccountTable.class);

  SoakEnvironment(
      Supplier<SoakSource> newSource,
      BankWorkload bank,
      SideWorkload side,
      SoakOptions options,
      SoakLog log) {
    this.bank = bank;
    this.side = side;
    this.options = options;
    splits = options.parallelApply() ? Optional.of(new SplitCommits()) : Optional.empty();
    this.log = log;
    CompletableFuture<FlinkCluster> starting =
        CompletableFuture.supplyAsync(() -> FlinkCluster.session(CLUSTER));
    source = newSource.get();
    traffic = new SoakTraffic(bank, side, source, splits);
    target = new SoakTarget(workspace.folder(), source.schema().isPresent());
    indexes =
        options.rebuildIndexes()
            ? Optional.of(new SecondaryIndexes(target.database()))
            : Optional.empty();
    cluster = starting.join();
    PipelineYaml pipeline =
        new PipelineYaml(NAME, workspace.folder())
            .set("parallelism", PARALLELISM)
            .set("checkpoint_interval", "300 ms")
            .to(target.database())
            .target("port", target.proxy.port())
            .target("batch_rows", 2 * bank.rowsPerChunk())
            .target("commit_record", options.commitRecord() ? null : "off")
            .target("rebuild_indexes", options.rebuildIndexes() ? true : null)
            .target("apply", options.parallelApply() ? "parallel" : null)
            .target("query_timeout_seconds", QUERY_TIMEOUT.toSeconds());
    job = new SoakJob(cluster, NAME, pipeline, false);
    source.configure(pipeline);
    publisher =
        source instanceof ViaKafkaSoakSource published
            ? Optional.of(new PublisherJob(cluster, workspace.folder(), published))
            : Optional.empty();
    auditor =
        new ReplicaAuditor(
            bank,
            target::database,
            source.keepsTransactions(),
            source.tally().isPresent(),
            this::isStreaming,
            version -> splits.filter(it -> it.mayFollow(version)).isPresent(),
            log);
    // The workspace has every state_dir, and the logs of PostgreSQL and of an embedded run.
    clearKeys =
        new ClearKeySearch(List.of(workspace.folder(), cluster.folder().resolve("log")), log);
    Arrays.stream(AccountTable.values()).forEach(table -> expectedTruncations.put(table, 1));
  }

  /**
   * Submits the job, and throttles the source so that loading this many tables takes about the
   * given period.
   */
  void submitLoad(int tables, Duration period) {
    long bytes = (long) tables * bank.accountsPerTable() * BYTES_PER_ROW;
    long bytesPerSecond = 1_000 * bytes / PARALLELISM / period.toMillis();
    Duration atMost = period.plusSeconds(10);
    publisher.ifPresent(upstream -> upstream.submit(bytesPerSecond, atMost));
    job.limitLoads(null);
    job.submit();
    source.proxy().throttle(bytesPerSecond, atMost);
  }

  /**
   * Submits the job with a limit under which a table's load or backfill outlasts several faults.
   */
  void submitWithSlowLoads() {
    // A load from a topic also reads every change so far.
    long rows = side.rowsPerTable() + (source.broker().isPresent() ? side.changesPerTable() : 0);
    publisher.map(PublisherJob::job).ifPresent(SoakJob::submit);
    job.limitLoads(rows / SLOW_LOAD_DURATION.toSeconds());
    job.submit();
  }

  List<SoakJob> jobs() {
    return Stream.concat(Stream.of(job), publisher.map(PublisherJob::job).stream()).toList();
  }

  /** The proxies from the job to its source, and from the publisher to SQL Server. */
  List<FaultProxy> sourceProxies() {
    return Stream.concat(Stream.of(source.proxy()), publisher.map(PublisherJob::proxy).stream())
        .toList();
  }

  void requireAlive() {
    jobs().forEach(SoakJob::requireAlive);
  }

  void expectReload(AccountTable table, boolean truncate) {
    job.requestReload(table, truncate ? "truncate" : "staged");
    announceReload(table, truncate);
  }

  void expectStartOver() {
    job.startOver();
    for (AccountTable table : AccountTable.values()) {
      announceReload(table, true);
    }
  }

  /** Runs one audit. The auditor cannot see a staged load, so the marker is checked for those. */
  void audit() {
    LoadProgress before = job.loads();
    if (splits.isPresent()
        && SoakTable.all().stream()
            .anyMatch(table -> before.isBackfilling(table) || !isCaptureSettled(table))) {
      splits.get().noteBackfill(bank.version());
    }
    ReplicaAuditor.Outcome read = auditor.read();
    // In this order, because a reload is announced to the auditor before it is submitted.
    LoadProgress after = job.loads();
    Stream.<SoakTable>concat(
            loads.observe(before, read, after).stream(),
            Stream.of(AccountTable.values())
                .filter(table -> after.isLoading(table) && auditor.seesStreaming()))
        .findFirst()
        .filter(any -> log.problems().isEmpty())
        .ifPresent(
            table ->
                log.problem(
                    "The job loads " + table.tableName() + " again, and nobody asked it to."));
  }

  /** Waits for the condition, and fails if a job ends meanwhile. */
  void await(String what, BooleanSupplier condition) {
    BoundedWaits.until(
        what,
        () -> {
          requireAlive();
          return condition.getAsBoolean();
        });
  }

  /** Waits until the job has committed something that it read after this call began. */
  void awaitRecovery() {
    long version = bank.version();
    Instant later = Instant.now().plusSeconds(1);
    await(
        "the job to make progress",
        () ->
            auditor.seesStreaming()
                ? auditor.newestVersion() > version
                : job.hasCommittedSince(later));
  }

  /**
   * Waits until the queried table, if any, shows something written after this call began. Not
   * during a load, whose throttle slows the refreshes too.
   */
  void awaitRefresh() {
    source
        .tally()
        .filter(any -> auditor.seesStreaming())
        .map(TallyTable::generation)
        .ifPresent(
            generation ->
                await(
                    "the queried table to be refreshed",
                    () -> auditor.tally().newest() > generation));
  }

  void awaitStreaming() {
    sourceProxies().forEach(FaultProxy::endThrottle);
    await("the bank's load to catch up", auditor::seesStreaming);
  }

  boolean isCaptureSettled(SoakTable table) {
    return source.schema().map(schema -> schema.isCaptureSettled(table)).orElse(true);
  }

  /** Whether the table streams, with no backfill and no capture instance but its newest. */
  boolean isSettled(SoakTable table) {
    boolean captureSettled = isCaptureSettled(table);
    LoadProgress progress = job.loads();
    return captureSettled && progress.streams(List.of(table)) && !progress.isBackfilling(table);
  }

  void awaitSettled(List<? extends SoakTable> tables) {
    for (SoakTable table : tables) {
      await(
          table.tableName() + " to stream with one capture instance and no backfill",
          () -> isSettled(table));
    }
  }

  /**
   * Compares tables with the traffic paused. Call it before a reload, which would erase a
   * difference.
   */
  void requireEqualIfSettled(List<? extends SoakTable> tables) {
    tables.stream()
        .filter(this::isSettled)
        .forEach(
            table ->
                traffic.pauseFor(
                    () -> {
                      if (!BoundedWaits.within(TIME_TO_CATCH_UP, () -> compare(table).isEqual())) {
                        throw new IllegalStateException("Before a reload, " + compare(table));
                      }
                    }));
  }

  private RowComparison compare(SoakTable table) {
    List<Map<String, Object>> rows = traffic.expectedRows(table);
    // While the target lacks an added column, every row differs.
    return target.columnsOf(table).containsAll(rows.get(0).keySet())
        ? RowComparison.of(rows, target.database(), table.tableName())
        : new RowComparison(
            table.tableName(), rows.size(), rows.stream().map(Map::toString).toList(), List.of());
  }

  /** Stops the jobs, and reports any threads or connections that they leaked in any run. */
  void stopAndCheckForLeaks(boolean withSavepoint) {
    jobs().forEach(each -> each.stop(withSavepoint));
    cluster.awaitTaskManagers();
    if (!BoundedWaits.within(CLEANUP_TIMEOUT, () -> leaks().isEmpty())) {
      log.problem("The stopped job left behind " + leaks() + ".");
    }
  }

  /** With the traffic ended. */
  void checkIndexes() {
    indexes.ifPresent(
        expected -> {
          if (!BoundedWaits.within(
              TIME_TO_CATCH_UP, () -> expected.differences(target.database()).isEmpty())) {
            log.problem(
                "The target " + String.join("; ", expected.differences(target.database())) + ".");
          }
        });
  }

  /** Counts the lines of Flink's logs that have this text. */
  long timesLogged(String text) throws IOException {
    long times = 0;
    // Each process also prints its log to a file of its console.
    IOFileFilter logs = new SuffixFileFilter(".out").negate();
    for (File file : FileUtils.listFiles(cluster.folder().resolve("log").toFile(), logs, null)) {
      try (Stream<String> lines = Files.lines(file.toPath(), StandardCharsets.ISO_8859_1)) {
        times += lines.filter(line -> line.contains(text)).count();
      }
    }
    return times;
  }

  void checkTruncations() {
    expectedTruncations.forEach(
        (table, expected) -> {
          int times = auditor.truncationCount(table);
          if (times != expected) {
            log.problem(
                table.tableName() + " was emptied " + times + " times, and not " + expected + ".");
          }
        });
  }

  List<RowComparison> compare() {
    List<RowComparison> tables = new ArrayList<>();
    SoakTable.all().forEach(table -> tables.add(compare(table)));
    source
        .tally()
        .map(
            tally ->
                TallyTable.rows(tally.generation()).stream().map(TallyTable.Row::toMap).toList())
        .ifPresent(rows -> tables.add(RowComparison.of(rows, target.database(), TallyTable.NAME)));
    return tables;
  }

  /** Copies the logs and the job's state to a folder that outlives the soak. */
  void keepLogs(Path folder) throws IOException {
    FileUtils.copyDirectory(cluster.folder().resolve("log").toFile(), folder.toFile());
    target.keepLog();
    cluster.taskManagers().forEach(FlinkProcess::kill);
    cluster.jobManager().kill();
    FileUtils.copyDirectory(workspace.folder().toFile(), folder.toFile());
  }

  @Override
  public void close() {
    auditor.close();
    cluster.close();
    workspace.close();
    target.close();
    source.close();
  }

  private void announceReload(AccountTable table, boolean truncate) {
    auditor.expectReload(table, truncate);
    expectedTruncations.merge(table, truncate ? 1 : 0, Integer::sum);
  }

  private boolean isStreaming() {
    return job.isStreaming()
        && publisher.map(upstream -> upstream.isLoadAppliedBy(job)).orElse(true);
  }

  private List<String> leaks() {
    List<String> found = new ArrayList<>();
    Stream.concat(cluster.taskManagers().stream(), Stream.of(cluster.jobManager()))
        .flatMap(process -> JobThreads.namesIn(process).stream())
        .forEach(thread -> found.add("the thread " + thread));
    Map.of("source", sourceProxies(), "target", List.of(target.proxy))
        .forEach(
            (side, proxies) -> {
              long open = proxies.stream().mapToLong(FaultProxy::openConnections).sum();
              if (open > 0) {
                found.add(open + " connections to the " + side);
              }
            });
    return found;
  }
}
