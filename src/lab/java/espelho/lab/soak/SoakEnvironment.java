package espelho.lab.soak;

import espelho.lab.TempWorkspace;
import espelho.lab.flink.ClusterOptions;
import espelho.lab.flink.FlinkCluster;
import espelho.lab.flink.FlinkProcess;
import espelho.lab.pipeline.PipelineYaml;
import espelho.lab.pipeline.RowComparison;
import java.io.IOException;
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
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;

/** The servers, Flink cluster, jobs and auditor of one soak run, on which the faults act. */
final class SoakEnvironment implements AutoCloseable {
  static final Duration QUERY_TIMEOUT = Duration.ofSeconds(3);
  static final Duration RELOAD_DURATION = Duration.ofSeconds(5);
  static final int PARALLELISM = 2;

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
  final boolean commitRecord;
  final SoakSource source;
  final SoakTarget target;
  final FlinkCluster cluster;
  final SoakJob job;
  final ReplicaAuditor auditor;
  final ClearKeySearch clearKeys;

  /** Present with --via-kafka. */
  final Optional<PublisherJob> publisher;

  private final Map<AccountTable, Integer> expectedTruncations = new EnumMap<>(AccountTable.class);

  SoakEnvironment(
      Function<BankWorkload, SoakSource> newSource,
      BankWorkload bank,
      boolean commitRecord,
      SoakLog log) {
    this.bank = bank;
    this.commitRecord = commitRecord;
    this.log = log;
    CompletableFuture<FlinkCluster> starting =
        CompletableFuture.supplyAsync(() -> FlinkCluster.session(CLUSTER));
    source = newSource.apply(bank);
    target = new SoakTarget(workspace.folder());
    cluster = starting.join();
    PipelineYaml pipeline =
        new PipelineYaml(NAME, workspace.folder())
            .set("parallelism", PARALLELISM)
            .set("checkpoint_interval", "300 ms")
            .to(target.database())
            .target("port", target.proxy.port())
            .target("batch_rows", 2 * bank.rowsPerChunk())
            .target("commit_record", commitRecord ? null : "off")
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
    job.submit();
    source.proxy().throttle(bytesPerSecond, atMost);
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
    auditor.read();
    // In this order, because a reload is announced to the auditor before it is submitted.
    if (job.isLoading() && auditor.seesStreaming() && log.problems().isEmpty()) {
      log.problem("The job loads a table again, and nobody asked it to.");
    }
  }

  /** Waits until the job has committed something that it read after this call began. */
  void awaitRecovery() {
    long version = bank.version();
    Instant later = Instant.now().plusSeconds(1);
    BoundedWaits.until(
        "the job to make progress",
        () -> {
          requireAlive();
          return auditor.seesStreaming()
              ? auditor.newestVersion() > version
              : job.hasCommittedSince(later);
        });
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
                BoundedWaits.until(
                    "the queried table to be refreshed",
                    () -> {
                      requireAlive();
                      return auditor.tally().newest() > generation;
                    }));
  }

  void awaitStreaming() {
    sourceProxies().forEach(FaultProxy::endThrottle);
    BoundedWaits.until(
        "the load to catch up",
        () -> {
          requireAlive();
          return auditor.seesStreaming();
        });
  }

  /** Stops the jobs, and reports any threads or connections that they leaked in any run. */
  void stopAndCheckForLeaks(boolean withSavepoint) {
    jobs().forEach(each -> each.stop(withSavepoint));
    cluster.awaitTaskManagers();
    if (!BoundedWaits.within(CLEANUP_TIMEOUT, () -> leaks().isEmpty())) {
      log.problem("The stopped job left behind " + leaks() + ".");
    }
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
    for (AccountTable table : AccountTable.values()) {
      tables.add(
          RowComparison.of(
              bank.accounts(table).stream().map(row -> row.inTarget().toMap()).toList(),
              target.database(),
              table.tableName()));
    }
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
