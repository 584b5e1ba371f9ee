package espelho.lab.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * A sample of the CPU seconds used by a contender, by PostgreSQL and, on Linux, by each stage of a
 * job.
 */
final class CpuUsage {
  /** Linux keeps the first 15 characters of a thread's name. */
  private static final Map<String, String> STAGE_BY_THREAD =
      Map.ofEntries(
          Map.entry("Source Data Fet", "fetch"),
          Map.entry("Source: ", "source"),
          Map.entry("Track loads", "fold"),
          Map.entry("Commit to Postg", "seal"),
          Map.entry("AsyncOperations", "checkpoint"),
          Map.entry("espelho-chunk-r", "fetch"),
          Map.entry("espelho-committ", "write"),
          Map.entry("espelho-postgre", "write"),
          Map.entry("GC Thread", "gc"),
          Map.entry("C1 Compiler", "jit"),
          Map.entry("C2 Compiler", "jit"));

  /** The benchmark's own process, which is where the SQL Server stand-in runs. */
  static final String BENCH = "bench";

  private record Counter(String kind, String id) {}

  private final Map<Counter, Double> seconds = new HashMap<>();

  CpuUsage(ProcessHandle client, ProcessHandle server) {
    add("client", client);
    add(BENCH, ProcessHandle.current());
    seconds.put(
        new Counter("server", ""),
        endedChildren(server) + server.descendants().mapToDouble(CpuUsage::of).sum());
    try (Stream<Path> threads =
        Files.list(Path.of("/proc", String.valueOf(client.pid()), "task"))) {
      threads.forEach(this::addThread);
    } catch (IOException noThreadsToSee) {
      seconds.keySet().removeIf(counter -> STAGE_BY_THREAD.containsValue(counter.kind()));
    }
  }

  Map<String, Double> since(CpuUsage before) {
    Map<String, Double> used = new TreeMap<>();
    seconds.forEach(
        (counter, now) ->
            used.merge(
                counter.kind(), now - before.seconds.getOrDefault(counter, 0.0), Double::sum));
    return used;
  }

  private void add(String kind, ProcessHandle process) {
    seconds.put(new Counter(kind, String.valueOf(process.pid())), of(process));
  }

  private static double of(ProcessHandle process) {
    return process.info().totalCpuDuration().orElse(Duration.ZERO).toMillis() / 1e3;
  }

  /** An index's parallel workers, and the session that built it, may end before the next sample. */
  private static double endedChildren(ProcessHandle parent) {
    try {
      return secondsAt(
          13, Files.readString(Path.of("/proc", String.valueOf(parent.pid()), "stat")));
    } catch (IOException notLinux) {
      return 0;
    }
  }

  /**
   * The seconds of a user time and the system time after it, among the fields that follow the name
   * in a {@code stat} file.
   */
  private static double secondsAt(int field, String stat) {
    List<String> fields = List.of(stat.substring(stat.lastIndexOf(')') + 2).split(" "));
    return (Long.parseLong(fields.get(field)) + Long.parseLong(fields.get(field + 1))) / 100.0;
  }

  private void addThread(Path thread) {
    String line;
    try {
      line = Files.readString(thread.resolve("stat"));
    } catch (IOException ended) {
      return;
    }
    String name = line.substring(line.indexOf('(') + 1, line.lastIndexOf(')'));
    double used = secondsAt(11, line);
    STAGE_BY_THREAD.forEach(
        (prefix, stage) -> {
          if (name.startsWith(prefix)) {
            seconds.put(new Counter(stage, thread.toString()), used);
          }
        });
  }
}
