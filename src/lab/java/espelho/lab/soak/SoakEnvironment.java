package espelho.lab.soak;

import espelho.lab.flink.ClusterOptions;
import espelho.lab.flink.FlinkCluster;
import espelho.lab.flink.FlinkProcess;
import espelho.lab.flink.TempWorkspace;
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

/** The servers, the job and the reader of one soak: all that a fault can reach. */
final class SoakEnvironment implements AutoCloseable {
  static final Duration QUERY_TIMEOUT = Duration.ofSeconds(3);
  static final Duration RELOAD = Duration.ofSeconds(5);
  static final int PARALLELISM = 2;

  private static final String NAME = "soak";
  private static final int BYTES_PER_ROW = 120;
  private static final Duration TIME_TO_LET_GO = Duration.ofSeconds(20);

  /** A job spans both TaskManagers, and two jobs fit on either. */
  private static final ClusterOptions CLUSTER =
      ClusterOptions.DEFAULT
          .withTaskManagers(2)
          .withHighAvailability()
          .with("taskmanager.numberOfTaskSlots", "4")
          .with("taskmanager.load-balance.mode", "SLOTS")
          .with("heartbeat.timeout", "10 s");

  final TempWorkspace workspace = new TempWorkspace("espelho-soak-");
  final SoakLog journal;
  final BankWorkload bank;
  final boolean commitRecord;
  final SoakSource origin;
  final SoakTarget replica;
  final FlinkCluster cluster;
  final SoakJob job;
  final ReplicaAuditor auditor;

  /** Present if a job of its own feeds the topic. */
  final Optional<PublisherJob> publisher;

  private final Map<AccountTable, Integer> emptyingsDue = new EnumMap<>(AccountTable.class);

  SoakEnvironment(
      Function<BankWorkload, SoakSource> source,
      BankWorkload bank,
      boolean commitRecord,
      SoakLog log) {
    this.bank = bank;
    this.commitRecord = commitRecord;
    this.journal = log;
    CompletableFuture<FlinkCluster> starting =
        CompletableFuture.supplyAsync(() -> FlinkCluster.session(CLUSTER));
    origin = source.apply(bank);
    replica = new SoakTarget(workspace.folder());
    cluster = starting.join();
    PipelineYaml pipeline =
        new PipelineYaml(NAME, workspace.folder())
            .set("parallelism", PARALLELISM)
            .set("checkpoint_interval", "300 ms")
            .to(replica.database())
            .target("port", replica.proxy.port())
            .target("batch_rows", 2 * bank.rowsPerPiece())
            .target("commit_record", commitRecord ? null : "off")
            .target("query_timeout_seconds", QUERY_TIMEOUT.toSeconds());
    origin.describe(pipeline);
    job = new SoakJob(cluster, NAME, pipeline, false);
    publisher =
        origin instanceof PublishedSoakSource published
            ? Optional.of(new PublisherJob(cluster, workspace.folder(), published))
            : Optional.empty();
    auditor =
        new ReplicaAuditor(
            bank, replica::database, origin.keepsTransactions(), this::isStreaming, log);
    Arrays.stream(AccountTable.values()).forEach(book -> emptyingsDue.put(book, 1));
  }

  /** Submits the job, and slows the source so that loading these tables takes about this long. */
  void submitLoad(int tables, Duration spell) {
    long bytes = (long) tables * bank.accountsPerBook() * BYTES_PER_ROW;
    long bytesPerSecond = 1_000 * bytes / PARALLELISM / spell.toMillis();
    Duration atMost = spell.plusSeconds(10);
    publisher.ifPresent(upstream -> upstream.submit(bytesPerSecond, atMost));
    job.submit();
    origin.proxy().throttle(bytesPerSecond, atMost);
  }

  List<SoakJob> jobs() {
    return Stream.concat(Stream.of(job), publisher.map(PublisherJob::job).stream()).toList();
  }

  /** The job's way to its source, and the publisher's to SQL Server. */
  List<FaultProxy> sourceProxies() {
    return Stream.concat(Stream.of(origin.proxy()), publisher.map(PublisherJob::proxy).stream())
        .toList();
  }

  void requireAlive() {
    jobs().forEach(SoakJob::requireAlive);
  }

  void expectReload(AccountTable book, boolean emptied) {
    job.loadAgain(book, emptied ? "truncate" : "staged");
    expectEmptying(book, emptied);
  }

  void expectStartOver() {
    job.startOver();
    for (AccountTable book : AccountTable.values()) {
      expectEmptying(book, true);
    }
  }

  /** One read. The reader cannot see a staged load, so the marker is asked about those. */
  void audit() {
    auditor.read();
    // In this order, because a load is announced to the reader before it is submitted.
    if (job.isLoading() && auditor.seesStreaming() && journal.problems().isEmpty()) {
      journal.problem("The job loads a table again, and nobody asked it to.");
    }
  }

  /** Waits until the replica gets something that the job can only have read from now on. */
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

  void awaitStreaming() {
    sourceProxies().forEach(FaultProxy::endThrottle);
    BoundedWaits.until(
        "the load to catch up",
        () -> {
          requireAlive();
          return auditor.seesStreaming();
        });
  }

  /**
   * Stops the job. Whatever of it is left then has leaked, in this run or in one before a restart.
   */
  void stopAndCheckForLeaks(boolean withSavepoint) {
    jobs().forEach(each -> each.stop(withSavepoint));
    cluster.awaitTaskManagers();
    if (!BoundedWaits.within(TIME_TO_LET_GO, () -> leftovers().isEmpty())) {
      journal.problem("The stopped job left behind " + leftovers() + ".");
    }
  }

  void checkEmptyings() {
    emptyingsDue.forEach(
        (book, due) -> {
          int times = auditor.timesEmptied(book);
          if (times != due) {
            journal.problem(
                book.table() + " was emptied " + times + " times, and not " + due + ".");
          }
        });
  }

  List<RowComparison> compare() {
    return Arrays.stream(AccountTable.values())
        .map(
            book ->
                RowComparison.of(
                    bank.accounts(book).stream().map(AccountRow::row).toList(),
                    replica.database(),
                    book.table()))
        .toList();
  }

  /** Copies the logs and the job's state to where they outlast the soak. */
  void keepLogs(Path folder) throws IOException {
    FileUtils.copyDirectory(cluster.folder().resolve("log").toFile(), folder.toFile());
    replica.keepLog();
    cluster.taskManagers().forEach(FlinkProcess::kill);
    cluster.jobManager().kill();
    FileUtils.copyDirectory(workspace.folder().toFile(), folder.toFile());
  }

  @Override
  public void close() {
    auditor.close();
    cluster.close();
    workspace.close();
    replica.close();
    origin.close();
  }

  private void expectEmptying(AccountTable book, boolean emptied) {
    auditor.expectReload(book, emptied);
    emptyingsDue.merge(book, emptied ? 1 : 0, Integer::sum);
  }

  private boolean isStreaming() {
    return job.isStreaming() && publisher.map(upstream -> upstream.hasLoadedInto(job)).orElse(true);
  }

  private List<String> leftovers() {
    List<String> found = new ArrayList<>();
    Stream.concat(cluster.taskManagers().stream(), Stream.of(cluster.jobManager()))
        .flatMap(process -> JobThreads.ofTheJob(process).stream())
        .forEach(thread -> found.add("the thread " + thread));
    Map.of("source", sourceProxies(), "target", List.of(replica.proxy))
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
