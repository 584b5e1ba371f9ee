package espelho.lab.bench;

import espelho.lab.ProjectPaths;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** The command line of {@code scripts/bench}. */
@Command(
    name = "scripts/bench",
    description =
        "Measures Espelho beside Flink's JDBC sink and PostgreSQL's limit, into target/bench.json.")
public final class BenchCommand implements Callable<Integer> {
  private static final Set<BenchScenarios.Scenario> HEADLINES =
      EnumSet.range(BenchScenarios.Scenario.ORDERS, BenchScenarios.Scenario.RELOAD_STAND_IN);
  private static final Set<String> CONTENDERS =
      Set.of(
          BenchContender.ESPELHO,
          BenchContender.PARALLEL,
          BenchContender.PEER,
          BenchContender.PEER_INDEXES_AFTER,
          BenchContender.LIMIT);

  @CommandLine.Spec private CommandLine.Model.CommandSpec command;

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      description = "Show this.")
  private boolean help;

  @Option(
      names = "--quick",
      description = "Fewer rounds and, without --only, the scenarios up to RELOAD_STAND_IN.")
  private boolean quick;

  @Option(
      names = "--only",
      split = ",",
      paramLabel = "SCENARIO",
      description = "Of ${COMPLETION-CANDIDATES}.")
  private List<BenchScenarios.Scenario> only;

  @Option(
      names = "--contenders",
      split = ",",
      paramLabel = "NAME",
      description = "Of espelho, parallel, peer, peer_indexes_after, limit.")
  private Set<String> contenders = CONTENDERS;

  @Option(
      names = "--rows",
      description = "Rows in ORDERS (default 1000000); all else scales with it.")
  private int rows = BenchWorkload.ORDERS.rows();

  @Option(
      names = "--repeats",
      description = "Timed runs after the warm-up (default: each scenario's own).")
  private Integer repeats;

  @Option(
      names = "--peer",
      split = ",",
      paramLabel = "PARALLELISM:BATCH:FLUSH_MS[:HEAP_GB]",
      description = "Tunes the peer. Several make a sweep of the peer alone.")
  private List<StockJob.Tuning> tunings = List.of();

  @Option(
      names = "--set",
      paramLabel = "KEY=VALUE",
      description = "A setting for Espelho, as in buffer_mb=32 or target.apply=parallel.")
  private Map<String, String> settings = new LinkedHashMap<>();

  @Option(
      names = "--jvm",
      paramLabel = "FLAG",
      description =
          "A flag for Espelho's JVM, as in --jvm=-XX:StartFlightRecording=filename=/tmp/run.jfr.")
  private List<String> javaFlags = List.of();

  private BenchCommand() {}

  public static void main(String[] arguments) {
    System.exit(
        new CommandLine(new BenchCommand())
            .setCaseInsensitiveEnumValuesAllowed(true)
            .registerConverter(StockJob.Tuning.class, BenchCommand::tuning)
            .execute(arguments));
  }

  @Override
  public Integer call() throws Exception {
    if (rows < 1 || (repeats != null && repeats < 1) || !CONTENDERS.containsAll(contenders)) {
      throw new CommandLine.ParameterException(
          command.commandLine(), "Give positive --rows and --repeats, and known --contenders.");
    }
    Path file = ProjectPaths.ROOT.resolve("target/bench.json");
    BenchResults results = new BenchResults();
    BenchOptions options =
        new BenchOptions(
            contenders, (double) rows / BenchWorkload.ORDERS.rows(), repeats, tunings, quick);
    try (BenchServers servers = BenchServers.start(settings, javaFlags);
        InterleavedRuns runs = new InterleavedRuns(servers, results)) {
      BenchScenarios scenarios = new BenchScenarios(servers, results, runs, options);
      for (BenchScenarios.Scenario name :
          only != null ? only : quick ? HEADLINES : EnumSet.allOf(BenchScenarios.Scenario.class)) {
        long started = System.nanoTime();
        scenarios.run(name);
        System.out.printf("%s took %d s.%n", name, (System.nanoTime() - started) / 1_000_000_000);
        results.write(file, conditions());
      }
    }
    // A job's peak heap is known only once it has left.
    results.write(file, conditions());
    results.printAims();
    System.out.println("Wrote " + file);
    return 0;
  }

  private Map<String, Object> conditions() {
    Map<String, Object> conditions = new LinkedHashMap<>();
    conditions.put("cores", Runtime.getRuntime().availableProcessors());
    conditions.put("java", Runtime.version().toString());
    conditions.put("rows", rows);
    conditions.put("repeats", repeats);
    conditions.put("quick", quick);
    conditions.put("espelho_java_flags", javaFlags);
    conditions.put("espelho_settings", settings);
    conditions.put("peer_settings", tunings.stream().map(StockJob.Tuning::toString).toList());
    return conditions;
  }

  private static StockJob.Tuning tuning(String text) {
    if (!text.matches("[1-9]\\d?:[1-9]\\d{0,6}:\\d{1,5}(:[1-9]\\d?)?")) {
      throw new CommandLine.TypeConversionException("write it as in 2:10000:200 or 2:10000:200:4");
    }
    int[] numbers = Arrays.stream(text.split(":")).mapToInt(Integer::parseInt).toArray();
    return new StockJob.Tuning(
        numbers[0],
        numbers[1],
        numbers[2],
        numbers.length > 3 ? numbers[3] : StockJob.Tuning.USUAL_HEAP_GB);
  }
}
