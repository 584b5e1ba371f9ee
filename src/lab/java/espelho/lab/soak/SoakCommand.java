package espelho.lab.soak;

import espelho.config.PostgresSettings.ApplyMode;
import java.io.IOException;
import java.io.PrintStream;
import java.time.Duration;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import picocli.CommandLine;
import picocli.CommandLine.Option;

/** The command behind {@code scripts/soak}. */
@CommandLine.Command(
    name = "scripts/soak",
    sortOptions = false,
    description = "Replicates on a real Flink cluster while breaking things at random.")
public final class SoakCommand implements Callable<Integer> {
  private enum Source {
    KAFKA,
    SQLSERVER
  }

  private enum Switch {
    ON,
    OFF
  }

  /**
   * With fewer rows, chance alone could close half of a table's accounts, which the auditor
   * reports.
   */
  private static final int MIN_ROWS = 3_000;

  private final PrintStream out;

  @CommandLine.Spec private CommandLine.Model.CommandSpec command;

  @Option(names = "--source", description = "kafka or sqlserver.")
  private Source source;

  @Option(
      names = "--via-kafka",
      description = "Two jobs: SQL Server to Kafka, and Kafka to PostgreSQL.")
  private boolean viaKafka;

  @Option(names = "--seconds", description = "How long faults go on (default 180).")
  private int seconds = 180;

  @Option(
      names = "--min-faults",
      description = "Go on after --seconds until there have been this many.")
  private int minFaults;

  @Option(names = "--rows", description = "In the account tables together (default 300000).")
  private int rows = 300_000;

  @Option(
      names = "--commit-record",
      paramLabel = "on|off",
      description = "Whether the job keeps its commit record in the target (default on).")
  private Switch commitRecord = Switch.ON;

  @Option(
      names = "--rebuild-indexes",
      description = "Give the tables secondary indexes, and the job rebuild_indexes: true.")
  private boolean rebuildIndexes;

  @Option(
      names = "--apply",
      paramLabel = "atomic|parallel",
      description = "The job's apply setting (default atomic). parallel adds large transactions.")
  private ApplyMode apply = ApplyMode.ATOMIC;

  @Option(names = "--seed", description = "Decides the traffic and the faults (default 1).")
  private long seed = 1;

  @Option(
      names = "--faults",
      split = ",",
      paramLabel = "KIND",
      description = "Only these, of ${COMPLETION-CANDIDATES}.")
  private List<FaultKind> faults;

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      description = "Show this.")
  private boolean help;

  private SoakCommand(PrintStream out) {
    this.out = out;
  }

  public static void main(String[] arguments) {
    System.exit(run(System.out, arguments));
  }

  /** Returns the exit status: 0 if the soak passed. */
  static int run(PrintStream out, String... arguments) {
    return new CommandLine(new SoakCommand(out))
        .setCaseInsensitiveEnumValuesAllowed(true)
        .execute(arguments);
  }

  @Override
  public Integer call() throws IOException {
    if (seconds < 1) {
      throw new CommandLine.ParameterException(
          command.commandLine(), "--seconds must be 1 or more.");
    }
    if (rows < MIN_ROWS) {
      throw new CommandLine.ParameterException(
          command.commandLine(), "--rows must be " + MIN_ROWS + " or more.");
    }
    boolean parallel = apply == ApplyMode.PARALLEL;
    if (parallel && rows < BankWorkload.LARGE_TRANSACTION_ROWS) {
      throw new CommandLine.ParameterException(
          command.commandLine(),
          "--apply parallel needs --rows " + BankWorkload.LARGE_TRANSACTION_ROWS + " or more.");
    }
    if (viaKafka ? source == Source.KAFKA : source == null) {
      throw new CommandLine.ParameterException(
          command.commandLine(), "Give --source kafka, --source sqlserver or --via-kafka.");
    }
    Set<FaultKind> kinds = faults == null ? EnumSet.allOf(FaultKind.class) : EnumSet.copyOf(faults);
    BankWorkload bank = new BankWorkload(rows, seed);
    SideWorkload side = new SideWorkload(bank, seed);
    Supplier<SoakSource> newSource =
        () ->
            viaKafka
                ? new ViaKafkaSoakSource(bank, side)
                : source == Source.KAFKA
                    ? new KafkaSoakSource(bank, side)
                    : new SqlServerSoakSource(
                        bank, side, kinds.stream().anyMatch(FaultKind::changesSchema));
    try (SoakEnvironment env =
        new SoakEnvironment(
            newSource,
            bank,
            side,
            new SoakOptions(commitRecord == Switch.ON, rebuildIndexes, parallel),
            new SoakLog(out))) {
      return new SoakRun(env, kinds, seed).run(Duration.ofSeconds(seconds), minFaults) ? 0 : 1;
    }
  }
}
