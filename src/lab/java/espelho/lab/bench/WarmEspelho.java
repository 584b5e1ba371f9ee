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
import java.util.concurrent.CompletableFuture;
import org.apache.flink.configuration.Configuration;

/**
 * Runs one pipeline file after another in one JVM, since only a new run loads a table again, and
 * the peer that it is compared with is warm. Each line of input names the next file. It exits when
 * its input is closed, or a run fails.
 */
final class WarmEspelho {
  private WarmEspelho() {}

  public static void main(String[] arguments) throws IOException {
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String file = input.readLine(); file != null; ) {
      StopSignal stop = new StopSignal();
      CompletableFuture<Void> run = start(file, stop);
      file = input.readLine();
      stop.request();
      run.join();
    }
    System.exit(0);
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
