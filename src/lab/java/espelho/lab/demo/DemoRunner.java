package espelho.lab.demo;

import espelho.lab.kafka.KafkaBroker;
import espelho.lab.kafka.TestTopic;
import espelho.lab.pipeline.EspelhoLauncher;
import espelho.lab.pipeline.PipelineYaml;
import espelho.lab.pipeline.RowComparison;
import espelho.lab.postgres.PostgresServer;
import espelho.lab.postgres.TestDatabase;
import espelho.lab.sqlserver.SqlServerStandIn;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import org.apache.flink.util.FileUtils;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;

/**
 * The {@code espelho demo} command: starts the servers, replicates a simulated shop with the built
 * jar, and compares every row.
 */
@Command(
    name = "espelho demo",
    description = "Starts all it needs, replicates a small shop, and compares every row.")
public final class DemoRunner implements Callable<Integer> {
  private static final Duration STEP = Duration.ofMillis(10);
  private static final Duration POLL_INTERVAL = Duration.ofMillis(500);
  private static final Duration CATCH_UP_TIMEOUT = Duration.ofSeconds(60);

  private final ShutdownGuard shutdown = new ShutdownGuard();

  @Option(
      names = "--seconds",
      paramLabel = "N",
      description = "How long the shop trades once rows arrive. Default: until Ctrl-C.")
  private Integer seconds;

  @Option(
      names = "--via-kafka",
      description = "Run two jobs: SQL Server to Kafka, and Kafka to PostgreSQL.")
  private boolean viaKafka;

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      description = "Show this help message and exit.")
  private boolean help;

  @CommandLine.Spec private CommandLine.Model.CommandSpec spec;

  private DemoRunner() {}

  public static void main(String[] args) {
    DemoRunner demo = new DemoRunner();
    int status = 1;
    try {
      status =
          new CommandLine(demo)
              .setExecutionExceptionHandler(
                  (failure, command, parsed) -> demo.reportFailure(failure))
              .execute(args);
    } finally {
      demo.shutdown.exit(status);
    }
  }

  @Override
  public Integer call() throws IOException, InterruptedException {
    if (seconds != null && seconds < 0) {
      throw new ParameterException(spec.commandLine(), "--seconds cannot be negative.");
    }
    if (viaKafka) {
      print("Starting a Kafka broker.");
    }
    print("Starting PostgreSQL, and a stand-in for SQL Server. The stand-in is not SQL");
    print("Server, but speaks its protocol: the real driver and Flink CDC run against it.");
    CompletableFuture<PostgresServer> starting =
        CompletableFuture.supplyAsync(PostgresServer::start);
    CompletableFuture<KafkaBroker> broker =
        viaKafka
            ? CompletableFuture.supplyAsync(KafkaBroker::start)
            : CompletableFuture.completedFuture(null);
    Path folder = Files.createTempDirectory("espelho-demo-");
    int status;
    try (SqlServerStandIn sqlServer = SqlServerStandIn.start()) {
      ShopTables shop = ShopTables.create(sqlServer.createDatabase("Shop"));
      ShopTraffic traffic = new ShopTraffic(shop);
      traffic.insertInitialRows();
      try (PostgresServer postgres = starting.join();
          KafkaBroker kafka = broker.join()) {
        TestDatabase replica = createReplica(postgres);
        shop.tables().forEach(shop.database().cdc()::enable);
        List<PipelineYaml> pipelines = pipelines(folder, sqlServer, shop, kafka, replica);
        status = shutdown.isRequested() ? 0 : replicate(pipelines, shop, traffic, replica);
      }
    } finally {
      FileUtils.deleteDirectory(folder.toFile());
    }
    print("The servers are stopped, and their files removed.");
    return status;
  }

  /**
   * Creates the target database, with a password short enough to keep the psql command on one line.
   */
  private static TestDatabase createReplica(PostgresServer postgres) {
    TestDatabase replica =
        new TestDatabase(postgres, "shop", UUID.randomUUID().toString().substring(0, 8));
    postgres
        .createDatabase(replica.name(), ShopTables.TARGET_TABLES)
        .execute(
            "create schema espelho authorization $ROLE; alter role $ROLE password '"
                + replica.password()
                + "'");
    return replica;
  }

  /** One direct pipeline or, given a broker, one to Kafka and one from it. */
  private static List<PipelineYaml> pipelines(
      Path folder,
      SqlServerStandIn sqlServer,
      ShopTables shop,
      KafkaBroker kafka,
      TestDatabase replica) {
    PipelineYaml pipeline =
        new PipelineYaml("shop", folder).set("column_naming", "snake_case").to(replica);
    shop.tables().forEach(table -> pipeline.table(table, ShopTables.targetOf(table)));
    if (kafka == null) {
      return List.of(pipeline.from(sqlServer, shop.database()));
    }
    TestTopic topic =
        kafka.createTopic("shop", 4, Map.of("max.message.bytes", String.valueOf(128 << 20)));
    PipelineYaml publisher =
        new PipelineYaml("shop-publisher", folder.resolve("publisher"))
            .from(sqlServer, shop.database())
            .to(kafka, topic);
    shop.tables().forEach(table -> publisher.table(table, null));
    return List.of(publisher, pipeline.from(kafka, topic));
  }

  private int replicate(
      List<PipelineYaml> pipelines, ShopTables shop, ShopTraffic traffic, TestDatabase replica)
      throws IOException, InterruptedException {
    print(
        "%nThe shop has %,d rows, and orders are being placed, paid and cancelled.",
        shop.rowCount());
    print("To look inside the replica:%n  %s", replica.psqlCommand());
    print(
        seconds == null
            ? "Press Ctrl-C to close the shop and compare every row."
            : "After " + seconds + " s of trade, or Ctrl-C, every row is compared.");

    List<Process> jobs = new ArrayList<>();
    long transactions;
    try {
      for (PipelineYaml pipeline : pipelines) {
        // Only the job that writes the replica shows its output; both show their errors.
        jobs.add(startJob(Path.of(pipeline.write()), jobs.size() == pipelines.size() - 1));
      }
      transactions = runTraffic(traffic, replica, jobs);
      awaitTheLastChanges(shop, replica, jobs);
    } finally {
      jobs.forEach(Process::destroy);
      for (Process job : jobs) {
        job.waitFor();
      }
    }
    boolean equal = report(shop.compareWith(replica).toList(), transactions);
    return equal && jobs.stream().allMatch(job -> job.exitValue() == 0) ? 0 : 1;
  }

  /** Flink's temporary files go in the pipeline file's directory, and so are removed with it. */
  private static Process startJob(Path file, boolean shown) throws IOException {
    print("%n$ scripts/espelho run %s%s", file, shown ? "" : " > /dev/null &");
    ProcessBuilder job = EspelhoLauncher.command("run", file.toString());
    job.environment().merge("ESPELHO_JAVA_OPTS", " -Djava.io.tmpdir=.", String::concat);
    return job.directory(file.getParent().toFile())
        .redirectOutput(shown ? ProcessBuilder.Redirect.INHERIT : ProcessBuilder.Redirect.DISCARD)
        .redirectError(ProcessBuilder.Redirect.INHERIT)
        .start();
  }

  private long runTraffic(ShopTraffic traffic, TestDatabase replica, List<Process> jobs)
      throws InterruptedException {
    long transactions = 0;
    Instant closing = Instant.MAX;
    while (jobs.stream().allMatch(Process::isAlive)
        && Instant.now().isBefore(closing)
        && !shutdown.awaitRequest(STEP)) {
      traffic.step();
      transactions++;
      if (seconds != null
          && closing.equals(Instant.MAX)
          && transactions % POLL_INTERVAL.dividedBy(STEP) == 0
          && !replica.rows("select 1 from products limit 1").isEmpty()) {
        closing = Instant.now().plusSeconds(seconds);
      }
    }
    return transactions;
  }

  private static void awaitTheLastChanges(ShopTables shop, TestDatabase replica, List<Process> jobs)
      throws InterruptedException {
    Instant deadline = Instant.now().plus(CATCH_UP_TIMEOUT);
    while (!jobs.get(0).waitFor(POLL_INTERVAL.toMillis(), TimeUnit.MILLISECONDS)
        && jobs.stream().allMatch(Process::isAlive)) {
      if (shop.compareWith(replica).allMatch(RowComparison::isEqual)
          || Instant.now().isAfter(deadline)) {
        return;
      }
    }
  }

  private static boolean report(List<RowComparison> tables, long transactions) {
    print("%nComparing every row, after %,d transactions:", transactions);
    for (RowComparison table : tables) {
      print(
          "  %-12s %,9d rows  %s",
          table.table(), table.sourceRows(), table.isEqual() ? "equal" : table);
    }
    int differing = tables.stream().mapToInt(RowComparison::differingRows).sum();
    if (differing == 0) {
      print("All %,d rows are equal.", tables.stream().mapToInt(RowComparison::sourceRows).sum());
    } else {
      print("The replica DIFFERS from the source in %,d of its rows.", differing);
    }
    return differing == 0;
  }

  private int reportFailure(Exception failure) {
    // Ctrl-C also kills the programs that set PostgreSQL up, which then looks like a failure.
    if (shutdown.isRequested()) {
      System.err.println("Interrupted before anything was compared.");
    } else {
      Throwable cause = failure instanceof CompletionException ? failure.getCause() : failure;
      System.err.println("The demo cannot go on: " + cause.getMessage());
    }
    return 1;
  }

  private static void print(String format, Object... values) {
    System.out.println(String.format(Locale.ROOT, format, values));
  }
}
