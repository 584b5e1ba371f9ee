package espelho.lab.query;

import espelho.config.PipelineSettings;
import espelho.flink.host.FlinkHost;
import espelho.job.StateDirLocator;
import espelho.lab.ProjectPaths;
import espelho.lab.pipeline.PipelineYaml;
import espelho.lab.postgres.PostgresServer;
import espelho.lab.postgres.TestDatabase;
import espelho.model.CheckFindings;
import espelho.pipeline.registry.PipelineFile;
import espelho.pipeline.source.query.QueryJobSubmitter;
import espelho.query.QueryPass;
import espelho.query.QueryPassListener;
import espelho.query.QueryPassOptions;
import espelho.query.QueryStartupChecks;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.management.MemoryType;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.configuration.Configuration;

/**
 * Times a query source's first load beside {@code COPY TO | COPY FROM} between the same databases,
 * and ten million rows beside one million. A load counts only if its checksum is right.
 */
public final class QueryBench implements QueryPassListener {
  private static final int MILLION = 1_000_000;
  private static final int ROUNDS = 3;

  private static final String TABLE =
      """
      create table %s (id bigint primary key, customer text, total numeric(12,2), qty int, status text, note text,
        paid boolean, created_on date, updated_at timestamptz, ref uuid);
      """;

  private static final String ROWS =
      """
      insert into %s select n, 'Customer ' || n %% 50000, n %% 1000000 / 100.0, n %% 100, (array['new', 'paid', 'shipped'])[n %% 3 + 1],
        'Deliver to the side door before noon, order ' || n, n %% 2 = 0, date '2020-01-01' + n %% 2000,
        timestamptz '2026-01-01Z' + n * interval '1 ms', md5(n::text)::uuid from generate_series(1, %s) n
      """;

  private final PostgresServer server;
  private final TestDatabase source;
  private final TestDatabase target;
  private final Path folder;
  private final Map<String, List<String>> checksums = new HashMap<>();
  private QueryJobSubmitter cluster;

  private QueryBench(PostgresServer server) throws IOException {
    this.server = server;
    String tables = TABLE.formatted("small") + TABLE.formatted("large");
    source = server.createDatabase(tables);
    target = server.createDatabase(tables + "create schema espelho authorization $ROLE");
    folder = Files.createTempDirectory(ProjectPaths.ROOT.resolve("target"), "bench-query");
  }

  /** With {@code --quick} it leaves out the ten million rows. */
  public static void main(String[] arguments) throws Exception {
    if (arguments.length > 0 && !List.of(arguments).equals(List.of("--quick"))) {
      System.err.println("Usage: scripts/bench-query [--quick]");
      System.exit(2);
    }
    try (PostgresServer server =
        PostgresServer.start(
            PostgresServer.Options.DEFAULT.withFsync().with("max_wal_size = 8GB"))) {
      new QueryBench(server).measure(arguments.length == 0);
    }
    System.exit(0);
  }

  private void measure(boolean withTenMillion) throws Exception {
    fill("small", MILLION);
    print("Warm-up, with Flink's start: %.2f s", load("small"));
    List<Double> copies = new ArrayList<>();
    List<Double> loads = new ArrayList<>();
    for (int round = 0; round < ROUNDS; round++) {
      copies.add(copy("small"));
      loads.add(load("small"));
    }
    double copy = report("COPY TO | COPY FROM, 1M rows", copies);
    double load = report("First load, 1M rows", loads);
    print("First load over COPY: %.2f (at most 2)", load / copy);
    if (withTenMillion) {
      fill("large", 10 * MILLION);
      double large = load("large");
      print(
          "First load, 10M rows: %.1f s; cost per row over that of 1M: %.2f (at most 1.3)",
          large, large / 10 / load);
    }
    long tenured =
        ManagementFactory.getMemoryPoolMXBeans().stream()
            .filter(pool -> pool.getType() == MemoryType.HEAP && pool.isUsageThresholdSupported())
            .map(MemoryPoolMXBean::getPeakUsage)
            .mapToLong(usage -> usage.getUsed())
            .sum();
    print(
        "Heap: at most %d MiB; the old generation peaked at %d MiB",
        Runtime.getRuntime().maxMemory() >> 20, tenured >> 20);
    cluster.close();
  }

  private void fill(String table, int rows) {
    source.execute(ROWS.formatted(table, rows));
    source.execute("vacuum analyze " + table);
    checksums.put(table, checksum(source, table));
  }

  /** One whole pass, from its checks to the removal of its staging. */
  private double load(String table) throws Exception {
    PipelineYaml file =
        new PipelineYaml("bench", folder)
            .to(target)
            .table("public." + table, "id", table)
            .tableSetting("public." + table, "mode", "full_refresh");
    file.source("type", "query")
        .source("url", source.jdbcUrl() + "?sslmode=disable")
        .source("user", source.user())
        .source("password", file.secret("source", source.password()));
    CheckFindings findings = new CheckFindings();
    PipelineSettings pipeline = PipelineFile.read(Path.of(file.write()), findings).orElseThrow();
    if (cluster == null) {
      cluster = new QueryJobSubmitter(FlinkHost.embedded(new Configuration()), pipeline);
    }
    return timed(
        table,
        () -> {
          try (QueryPass pass =
              new QueryStartupChecks(
                      pipeline,
                      StateDirLocator.of(pipeline)::claims,
                      new QueryPassOptions(QueryPassOptions.Goal.RUN, false, null),
                      Instant.now(),
                      findings)
                  .check()
                  .orElseThrow(() -> new IllegalStateException(findings.problems().toString()))) {
            return pass.run(cluster.extractor(), this, new CompletableFuture<>());
          }
        });
  }

  private double copy(String table) throws Exception {
    return timed(
        table,
        () -> {
          List<Process> both =
              ProcessBuilder.startPipeline(
                  List.of(
                      psql(source, "copy " + table + " to stdout"),
                      psql(target, "copy " + table + " from stdin")));
          return both.get(0).waitFor() == 0 && both.get(1).waitFor() == 0;
        });
  }

  private ProcessBuilder psql(TestDatabase database, String statement) {
    ProcessBuilder psql =
        new ProcessBuilder(
            server.psql().toString(),
            "-XqAt",
            "-h",
            PostgresServer.HOST,
            "-p",
            "" + server.port(),
            "-U",
            database.user(),
            "-c",
            statement);
    psql.environment()
        .putAll(
            Map.of(
                "PGPASSWORD",
                database.password(),
                "PGDATABASE",
                database.name(),
                "PGSSLMODE",
                "disable"));
    return psql.redirectError(ProcessBuilder.Redirect.INHERIT);
  }

  private double timed(String table, Callable<Boolean> work) throws Exception {
    target.execute("truncate " + table + "; checkpoint");
    long started = System.nanoTime();
    boolean done = work.call();
    double seconds = (System.nanoTime() - started) / 1e9;
    if (!done || !checksum(target, table).equals(checksums.get(table))) {
      throw new IllegalStateException("The copy of " + table + " is not equal to its source.");
    }
    return seconds;
  }

  private static List<String> checksum(TestDatabase database, String table) {
    return database.rows("select count(*), sum(hashtextextended(t::text, 0)) from " + table + " t");
  }

  private static double report(String what, List<Double> seconds) {
    List<Double> sorted = seconds.stream().sorted().toList();
    print(
        "%s: %.2f s (%.2f to %.2f)",
        what, sorted.get(ROUNDS / 2), sorted.get(0), sorted.get(ROUNDS - 1));
    return sorted.get(ROUNDS / 2);
  }

  private static void print(String format, Object... values) {
    System.out.println(String.format(Locale.ROOT, format, values));
  }

  @Override
  public void info(String line) {}

  @Override
  public void warn(String line) {
    System.err.println(line);
  }

  @Override
  public void error(String line) {
    System.err.println(line);
  }
}
