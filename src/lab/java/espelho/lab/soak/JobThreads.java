package espelho.lab.soak;

import espelho.lab.flink.CommandResult;
import espelho.lab.flink.FlinkProcess;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Looks inside a Flink process for the job's threads. */
final class JobThreads {
  /** By name or by stack. */
  private static final Pattern OF_THE_JOB =
      Pattern.compile(
          "(?i)espelho|kafka|postgresql|mssql|sqlserver|debezium|flink\\.cdc|Source Data Fetcher"
              + "|SourceCoordinator|^\"pool-");

  /** The driver ends it by itself, half a minute after its last connection. */
  private static final String LINGERS = "PostgreSQL-JDBC-Cleaner";

  private JobThreads() {}

  static List<String> ofTheJob(FlinkProcess process) {
    String jcmd = Path.of(System.getProperty("java.home"), "bin", "jcmd").toString();
    ProcessBuilder dump = new ProcessBuilder(jcmd, String.valueOf(process.pid()), "Thread.print");
    List<String> names =
        Arrays.stream(CommandResult.of(dump).orThrow().output().split("\n\n"))
            .filter(thread -> thread.startsWith("\"") && OF_THE_JOB.matcher(thread).find())
            .map(thread -> thread.substring(1, thread.indexOf('"', 1)))
            .filter(name -> !name.equals(LINGERS))
            .collect(Collectors.toCollection(ArrayList::new));
    // One such pool is Flink's own.
    names.stream().filter(name -> name.startsWith("pool-")).findFirst().ifPresent(names::remove);
    return names;
  }

  static boolean commits(FlinkProcess process) {
    return ofTheJob(process).contains("espelho-committer");
  }
}
