package espelho.lab;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The exit status and combined output of a finished command. */
public record CommandResult(int status, String output) {
  private static final Pattern JOB = Pattern.compile("JobID ([0-9a-f]{32})");
  private static final Pattern SAVEPOINT = Pattern.compile("Savepoint completed. Path: (\\S+)");

  /** Runs a program and waits for it to exit. */
  public static CommandResult of(ProcessBuilder command) {
    try {
      return of(command.redirectErrorStream(true).start());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Waits for a process whose standard error is redirected to its output. */
  public static CommandResult of(Process process) {
    try {
      process.getOutputStream().close();
      String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
      return new CommandResult(process.onExit().join().exitValue(), output);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public CommandResult orThrow() {
    if (status != 0) {
      throw new IllegalStateException("Exit status " + status + ":\n" + output);
    }
    return this;
  }

  /** The id of the job that a successful submission started. */
  public String jobId() {
    return orThrow().find(JOB);
  }

  /** The path that a successful {@code flink stop} or {@code flink savepoint} printed. */
  public String savepoint() {
    return orThrow().find(SAVEPOINT);
  }

  private String find(Pattern pattern) {
    Matcher match = pattern.matcher(output);
    if (!match.find()) {
      throw new IllegalStateException("No " + pattern + " in:\n" + output);
    }
    return match.group(1);
  }
}
