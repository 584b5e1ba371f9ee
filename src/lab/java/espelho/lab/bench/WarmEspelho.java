package espelho.lab.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import espelho.cli.CommandContext;
import espelho.cli.Console;
import espelho.cli.Main;
import espelho.cli.StopSignal;
import espelho.flink.host.FlinkHost;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.lang.management.ThreadMXBean;
import java.time.Instant;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.configuration.Configuration;

/**
 * Runs one pipeline file after another in one JVM, since only a new run loads a table again, and
 * the peer that it is compared with is warm. Each line of input names the next file. It exits when
 * its input is closed, or a run fails.
 */
final class WarmEspelho {
  /** Begins the line that gives the last instant at which a run had read nothing. */
  static final String READING_SINCE = "Reading since ";

  private WarmEspelho() {}

  public static void main(String[] arguments) throws IOException, InterruptedException {
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String file = input.readLine(); file != null; ) {
      StopSignal stop = new StopSignal();
      Set<Long> earlier = fetchers();
      CompletableFuture<Void> run = start(file, stop);
      System.out.println(READING_SINCE + awaitNewFetcher(earlier));
      file = input.readLine();
      stop.request();
      run.join();
    }
    System.exit(0);
  }

  private static Instant awaitNewFetcher(Set<Long> earlier) throws InterruptedException {
    Instant unread = Instant.now();
    for (Instant now = unread; earlier.containsAll(fetchers()); now = Instant.now()) {
      unread = now;
      Thread.sleep(5);
    }
    return unread;
  }

  /** The ids of the threads in which Flink's sources fetch. */
  private static Set<Long> fetchers() {
    ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    return Stream.of(threads.getThreadInfo(threads.getAllThreadIds()))
        .filter(
            thread -> thread != null && thread.getThreadName().startsWith("Source Data Fetcher"))
        .map(ThreadInfo::getThreadId)
        .collect(Collectors.toSet());
  }

  private static CompletableFuture<Void> start(String file, StopSignal stop) {
    CommandContext context =
        new CommandContext(
            FlinkHost.embedded(new Configuration()),
            new Console(System.out, System.err, false),
            stop);
    return CompletableFuture.runAsync(
        () -> {
          int status = Main.execute(context, "run", file);
          if (status != 0) {
            Runtime.getRuntime().halt(status);
          }
        },
        run -> new Thread(run, "espelho-run").start());
  }
}
