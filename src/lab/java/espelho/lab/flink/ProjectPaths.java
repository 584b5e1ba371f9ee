package espelho.lab.flink;

import espelho.lab.InstallLock;
import espelho.lab.pipeline.EspelhoLauncher;
import java.nio.file.Files;
import java.nio.file.Path;

/** The parts of this checkout that a cluster is made from. */
public final class ProjectPaths {
  public static final Path ROOT = EspelhoLauncher.root();

  private ProjectPaths() {}

  public static Path jar() {
    Path jar = ROOT.resolve("target/espelho.jar");
    if (!Files.exists(jar)) {
      throw new IllegalStateException("target/espelho.jar is missing: run mvn package first.");
    }
    return jar;
  }

  /** Flink's distribution, which is installed if there is none. */
  public static Path flinkHome() {
    ProcessBuilder script = new ProcessBuilder(ROOT.resolve("scripts/flink-home").toString());
    CommandResult found = InstallLock.holding(() -> CommandResult.of(script));
    String output = found.output().strip();
    if (found.status() != 0) {
      throw new IllegalStateException(output);
    }
    return Path.of(output.substring(output.lastIndexOf('\n') + 1));
  }
}
