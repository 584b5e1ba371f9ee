package espelho.lab.flink;

import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/** A temporary folder and the processes started in it. Both go however this JVM ends. */
public final class TempWorkspace implements AutoCloseable {

  /** Each line of input lists the living processes; the input closes when this JVM ends. */
  private static final String JANITOR =
      "trap '' INT TERM HUP; while read -r line; do pids=$line; done;"
          + " [ -z \"$pids\" ] || kill -9 $pids; rm -rf \"$1\" || { sleep 1; rm -rf \"$1\"; }";

  private final Set<Process> living = new HashSet<>();
  private final Path folder;
  private final Process janitor;
  private boolean closed;

  public TempWorkspace(String prefix) {
    try {
      folder = Files.createTempDirectory(prefix);
      janitor =
          new ProcessBuilder("sh", "-c", JANITOR, "sh", folder.toString())
              .redirectErrorStream(true)
              .redirectOutput(Redirect.DISCARD)
              .start();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public Path folder() {
    return folder;
  }

  public synchronized Process start(ProcessBuilder command) {
    try {
      Process process = command.redirectErrorStream(true).start();
      living.add(process);
      tellJanitor();
      process.onExit().thenRun(() -> forget(process));
      return process;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public void close() {
    List<Process> left;
    synchronized (this) {
      left = List.copyOf(living);
    }
    left.forEach(Process::destroyForcibly);
    left.forEach(process -> process.onExit().join());
    synchronized (this) {
      living.clear();
      tellJanitor();
      closed = true;
    }
    CommandResult.of(janitor);
  }

  private synchronized void forget(Process process) {
    living.remove(process);
    tellJanitor();
  }

  private void tellJanitor() {
    if (closed) {
      return;
    }
    String pids =
        living.stream().map(process -> "" + process.pid()).collect(Collectors.joining(" "));
    try {
      OutputStream input = janitor.getOutputStream();
      input.write((pids + "\n").getBytes(StandardCharsets.US_ASCII));
      input.flush();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
