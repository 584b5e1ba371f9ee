package espelho.e2e;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import espelho.cli.CommandContext;
import espelho.cli.Console;
import espelho.cli.Main;
import espelho.cli.StopSignal;
import espelho.flink.compat.Launch;
import espelho.flink.host.FlinkHost;
import espelho.lab.pipeline.EspelhoLauncher;
import espelho.lab.pipeline.PipelineYaml;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.configuration.Configuration;
import org.awaitility.core.ThrowingRunnable;

/** A command under way, in this JVM or as a process of the built jar. Closing it stops it. */
public final class RunningCommand implements AutoCloseable {
  private static final Duration PATIENCE = Duration.ofSeconds(60);

  /** No optimizing compiler, and no full collections while Flink's classes load. */
  private static final String QUICK_START = "-XX:TieredStopAtLevel=1 -XX:MetaspaceSize=128m";

  private final long pid;
  private final ByteArrayOutputStream output;
  private final CompletableFuture<Integer> status;
  private final Runnable stop;

  private RunningCommand(
      long pid, ByteArrayOutputStream output, CompletableFuture<Integer> status, Runnable stop) {
    this.pid = pid;
    this.output = output;
    this.status = status;
    this.stop = stop;
  }

  /** A pipeline that commits often, with every operator that can be in two subtasks. */
  public static PipelineYaml pipeline(Path folder) {
    return new PipelineYaml("test", folder)
        .set("checkpoint_interval", "50 ms")
        .set("parallelism", 2);
  }

  /** Runs {@code run --until-caught-up} to its end. */
  public static FinishedCommand catchUp(PipelineYaml pipeline) {
    return start("run", pipeline.write(), "--until-caught-up").end();
  }

  public static RunningCommand start(String... arguments) {
    return start(new Configuration(), arguments);
  }

  /** Starts a command in this JVM, on an embedded Flink with these settings. */
  public static RunningCommand start(Configuration flink, String... arguments) {
    return start(FlinkHost.embedded(flink), arguments);
  }

  /** Starts a command in this JVM, which believes that it was launched in this way. */
  static RunningCommand start(Launch launch, String... arguments) {
    return start(new FlinkHost(FlinkHost.embedded(new Configuration()).env(), launch), arguments);
  }

  private static RunningCommand start(FlinkHost host, String... arguments) {
    ByteArrayOutputStream output = new ByteArrayOutputStream();
    PrintStream printer = new PrintStream(output, true, UTF_8);
    StopSignal stop = new StopSignal();
    CommandContext context = new CommandContext(host, new Console(printer, printer, false), stop);
    return new RunningCommand(
        ProcessHandle.current().pid(),
        output,
        inBackground(() -> Main.execute(context, arguments)),
        stop::request);
  }

  /** Starts {@code scripts/espelho}. Its output includes the log, and stopping it is SIGTERM. */
  public static RunningCommand startJar(String javaFlags, String... arguments) throws IOException {
    ProcessBuilder command = EspelhoLauncher.command(arguments).redirectErrorStream(true);
    command.environment().put("ESPELHO_JAVA_OPTS", QUICK_START + " " + javaFlags);
    Process process = command.start();
    ByteArrayOutputStream output = new ByteArrayOutputStream();
    CompletableFuture<Integer> status =
        inBackground(
            () -> {
              process.getInputStream().transferTo(output);
              return process.waitFor();
            });
    // Process.destroy() would also close the output, and lose the last words.
    return new RunningCommand(process.pid(), output, status, () -> process.toHandle().destroy());
  }

  /** What it has printed so far, to either stream. */
  public String output() {
    return output.toString(UTF_8);
  }

  /** Waits for an assertion to hold. Fails at once, with the output, if the command ends first. */
  public void awaitThat(ThrowingRunnable assertion) {
    try {
      await()
          .atMost(PATIENCE)
          .pollDelay(Duration.ZERO)
          .pollInterval(Duration.ofMillis(50))
          .ignoreExceptionsInstanceOf(IOException.class)
          .failFast("The command ended", status::isDone)
          .untilAsserted(assertion);
    } catch (RuntimeException e) {
      throw new AssertionError(e.getMessage() + "\nIt printed:\n" + output(), e);
    }
  }

  public void awaitOutput(String... texts) {
    awaitThat(() -> assertThat(output()).contains(texts));
  }

  /** The address of the job in Flink's REST API. */
  public URI restAddress() {
    awaitOutput("/overview");
    Matcher page = Pattern.compile("(http://\\S+)/#/job/running/(\\w+)").matcher(output());
    return URI.create(
        page.results().findFirst().map(at -> at.group(1) + "/jobs/" + at.group(2)).orElseThrow());
  }

  /** What its JVM's heap holds after a full collection. */
  long liveHeapBytes() throws IOException {
    String jcmd = Path.of(System.getProperty("java.home"), "bin", "jcmd").toString();
    Process histogram = new ProcessBuilder(jcmd, String.valueOf(pid), "GC.class_histogram").start();
    String[] words = new String(histogram.getInputStream().readAllBytes(), UTF_8).split("\\s+");
    return Long.parseLong(words[words.length - 1]);
  }

  /** Waits for the command to end by itself. */
  public FinishedCommand end() {
    Integer ended =
        status.copy().completeOnTimeout(null, PATIENCE.toSeconds(), TimeUnit.SECONDS).join();
    if (ended == null) {
      stop.run();
      throw new AssertionError("The command did not end. It printed:\n" + output());
    }
    return new FinishedCommand(ended, output());
  }

  /** Stops it as Ctrl-C would, and waits. */
  public FinishedCommand stop() {
    stop.run();
    return end();
  }

  /** Ends a process of the jar with SIGKILL, and waits. */
  void kill() {
    ProcessHandle.of(pid).orElseThrow().destroyForcibly();
    end();
  }

  @Override
  public void close() {
    stop();
  }

  private static CompletableFuture<Integer> inBackground(Callable<Integer> command) {
    CompletableFuture<Integer> status = new CompletableFuture<>();
    Thread thread =
        new Thread(
            () -> {
              try {
                status.complete(command.call());
              } catch (Exception | Error e) {
                status.completeExceptionally(e);
              }
            },
            "command");
    thread.setDaemon(true);
    thread.start();
    return status;
  }
}
