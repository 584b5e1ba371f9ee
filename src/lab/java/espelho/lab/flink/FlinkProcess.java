package espelho.lab.flink;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;

/** A JobManager or a TaskManager, which keeps its ports from one start to the next. */
public final class FlinkProcess {
  private final TempWorkspace workspace;
  private final ProcessBuilder command;
  private final Path log;
  private final int metricsPort;
  private volatile Process process;

  FlinkProcess(TempWorkspace workspace, ProcessBuilder command, Path log, int metricsPort) {
    this.workspace = workspace;
    this.command = command.redirectOutput(ProcessBuilder.Redirect.appendTo(log.toFile()));
    this.log = log;
    this.metricsPort = metricsPort;
    process = workspace.start(command);
  }

  /** The JVM's own: Flink's scripts replace themselves with it. */
  public long pid() {
    return process.pid();
  }

  public boolean isAlive() {
    return process.isAlive();
  }

  public int exitStatus() {
    return process.exitValue();
  }

  /** SIGKILL. */
  public void kill() {
    process.destroyForcibly().onExit().join();
  }

  /** Starts it again, after a SIGKILL if it runs. Does not wait for it to be ready. */
  public void restart() {
    kill();
    process = workspace.start(command);
  }

  /** SIGSTOP. */
  public void freeze() {
    signal("STOP");
  }

  /** SIGCONT. */
  public void thaw() {
    signal("CONT");
  }

  /** All that it has logged, over every start. */
  public String log() {
    try {
      return new String(Files.readAllBytes(log), StandardCharsets.UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** What Prometheus would read from it, on a cluster that has the reporter. */
  public String scrape() {
    return FlinkRest.at(metricsPort).text("/metrics");
  }

  private void signal(String name) {
    CommandResult.of(new ProcessBuilder("sh", "-c", "kill -" + name + " " + pid())).orThrow();
  }
}
