package espelho.lab.flink;

import espelho.lab.ExternalCommand;
import espelho.lab.TempWorkspace;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;

/** A JobManager or TaskManager process. It keeps its ports across restarts. */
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

  /** The JVM's process id: Flink's scripts exec the JVM. */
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

  /** Kills the process if it is running and starts it again, without waiting for it to be ready. */
  public void restart() {
    kill();
    process = workspace.start(command);
  }

  /** SIGSTOP. */
  public void freeze() {
    ExternalCommand.signal("STOP", process);
  }

  /** SIGCONT. */
  public void thaw() {
    ExternalCommand.signal("CONT", process);
  }

  /** The process's whole log, across restarts. */
  public String log() {
    try {
      return new String(Files.readAllBytes(log), StandardCharsets.UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public int metricsPort() {
    return metricsPort;
  }

  /** The process's Prometheus metrics, if the cluster has the reporter. */
  public String scrape() {
    return FlinkRestClient.at(metricsPort).text("/metrics");
  }
}
