package espelho.lab.soak;

import espelho.lab.CommandResult;
import espelho.lab.ExternalCommand;
import espelho.lab.flink.FlinkProcess;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * Finds the job's threads in a thread dump of a Flink process, to detect leaks and the committer.
 */
final class JobThreads {
  /** Matched against a thread's name and its stack trace. */
  private static final Pattern JOB_THREAD =
      Pattern.compile(
          "(?i)espelho|kafka|postgresql|mssql|sqlserver|debezium|flink\\.cdc|Source Data Fetcher"
              + "|SourceCoordinator|^\"pool-");

  /** Not a leak: the driver ends this thread half a minute after its last connection. */
  private static final String DRIVER_CLEANER = "PostgreSQL-JDBC-Cleaner";

  private JobThreads() {}

  static List<String> namesIn(FlinkProcess process) {
    String jcmd = ExternalCommand.jdkProgram("jcmd");
    ProcessBuilder dump = new ProcessBuilder(jcmd, String.valueOf(process.pid()), "Thread.print");
    List<String> names =
        Arrays.stream(CommandResult.of(dump).orThrow().output().split("\n\n"))
            .filter(thread -> thread.startsWith("\"") && JOB_THREAD.matcher(thread).find())
            .map(thread -> thread.substring(1, thread.indexOf('"', 1)))
            .filter(name -> !name.equals(DRIVER_CLEANER))
            .collect(Collectors.toCollection(ArrayList::new));
    // Flink itself has one thread named "pool-...".
    names.stream().filter(name -> name.startsWith("pool-")).findFirst().ifPresent(names::remove);
    return names;
  }

  static boolean runsCommitter(FlinkProcess process) {
    return namesIn(process).contains("espelho-committer");
  }
}
