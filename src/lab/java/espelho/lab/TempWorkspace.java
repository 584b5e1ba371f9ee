package espelho.lab;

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

/**
 * A temporary directory and the processes started through it. They are deleted and killed on close,
 * or however this JVM ends.
 */
public final class TempWorkspace implements AutoCloseable {

  /** The cleanup script. Each input line lists the live pids; it acts when its input closes. */
  private static final String CLEANUP_SCRIPT =
      "trap '' INT TERM HUP; while read -r line; do pids=$line; done;"
          + " [ -z \"$pids\" ] || kill -9 $pids; rm -rf \"$1\" || { sleep 1; rm -rf \"$1\"; }";

  private final Set<Process> running = new HashSet<>();
  private final Path folder;
  private final Process cleanup;
  private boolean closed;

  public TempWorkspace(String prefix) {
    try {
      folder = Files.createTempDirectory(prefix);
      cleanup =
          new ProcessBuilder("sh", "-c", CLEANUP_SCRIPT, "sh", folder.toString())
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
      running.add(process);
      sendPids();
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
      left = List.copyOf(running);
    }
    left.forEach(Process::destroyForcibly);
    left.forEach(process -> process.onExit().join());
    synchronized (this) {
      running.clear();
      sendPids();
      closed = true;
    }
    CommandResult.of(cleanup);
  }

  private synchronized void forget(Process process) {
    running.remove(process);
    sendPids();
  }

  private void sendPids() {
    if (closed) {
      return;
    }
    String pids =
        running.stream().map(process -> "" + process.pid()).collect(Collectors.joining(" "));
    try {
      OutputStream input = cleanup.getOutputStream();
      input.write((pids + "\n").getBytes(StandardCharsets.US_ASCII));
      input.flush();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
