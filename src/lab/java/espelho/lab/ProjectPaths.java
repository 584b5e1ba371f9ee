package espelho.lab;

import java.nio.file.Files;
import java.nio.file.Path;

/** Locates this checkout, its built jar and the Flink distribution. */
public final class ProjectPaths {
  /** The checkout whose script started this JVM, or else the working directory. */
  public static final Path ROOT = Path.of(System.getProperty("espelho.root", "")).toAbsolutePath();

  private ProjectPaths() {}

  public static Path jar() {
    Path jar = ROOT.resolve("target/espelho.jar");
    if (!Files.exists(jar)) {
      throw new IllegalStateException("target/espelho.jar is missing: run mvn package first.");
    }
    return jar;
  }

  /** Flink's distribution, which is installed first if it is missing. */
  public static Path flinkHome() {
    ProcessBuilder script = new ProcessBuilder(ROOT.resolve("scripts/flink-home").toString());
    CommandResult found = InstallLock.withLock(() -> CommandResult.of(script));
    String output = found.output().strip();
    if (found.status() != 0) {
      throw new IllegalStateException(output);
    }
    return Path.of(output.substring(output.lastIndexOf('\n') + 1));
  }
}
