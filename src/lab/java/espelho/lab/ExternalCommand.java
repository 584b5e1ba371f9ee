package espelho.lab;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Finds and runs the short-lived programs that set up and control the lab's servers. */
public final class ExternalCommand {
  private ExternalCommand() {}

  /** Waits for the program to exit, and throws with its output if it fails. */
  public static void run(List<String> command) {
    // PostgreSQL's account may be unable to enter the working directory.
    ProcessBuilder builder = new ProcessBuilder(command).directory(new File("/"));
    builder.environment().keySet().removeIf(name -> name.startsWith("PG"));
    builder.environment().put("DEBIAN_FRONTEND", "noninteractive");
    CommandResult result = CommandResult.of(builder);
    if (result.status() != 0) {
      throw new IllegalStateException(String.join(" ", command) + " failed:\n" + result.output());
    }
  }

  /** Sends a signal, such as {@code STOP} or {@code CONT}. */
  public static void signal(String name, Process process) {
    run(List.of("sh", "-c", "kill -" + name + " " + process.pid()));
  }

  /** The path of one of the running JDK's programs, such as {@code keytool}. */
  public static String jdkProgram(String name) {
    return Path.of(System.getProperty("java.home"), "bin", name).toString();
  }

  public static Optional<Path> onPath(String program) {
    return Stream.of(System.getenv().getOrDefault("PATH", "").split(File.pathSeparator))
        .map(folder -> Path.of(folder, program).toAbsolutePath())
        .filter(Files::isExecutable)
        .findFirst();
  }

  /** The command for a test server's own JVM, which is tuned to start quickly. */
  public static ProcessBuilder serverJvm(String... arguments) {
    ProcessBuilder builder =
        new ProcessBuilder(
            jdkProgram("java"),
            "-Xmx1g",
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "-XX:-UsePerfData");
    builder.command().addAll(List.of(arguments));
    return builder;
  }
}
