package espelho.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.CommandResult;
import espelho.lab.ProjectPaths;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** What {@code mvn package} ships. */
@Timeout(value = 180, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class TarballIT {
  @TempDir Path folder;

  @Test
  void unpackedAnywhereItReplicatesWithOnlyJava() throws IOException {
    Path home = Files.createDirectory(folder.resolve("unpacked here"));
    CommandResult.of(
            new ProcessBuilder("tar", "-xzf", tarball().toString(), "--strip-components=1")
                .directory(home.toFile()))
        .orThrow();
    Path bin = Files.createDirectory(folder.resolve("bin"));
    Files.createSymbolicLink(bin.resolve("espelho"), home.resolve("bin/espelho"));
    CommandResult.of(
            new ProcessBuilder(
                    "sh",
                    "-c",
                    "for p in bash dirname readlink; do ln -s \"$(command -v $p)\"; done")
                .directory(bin.toFile()))
        .orThrow();

    try (ClusterPipeline scene = ClusterPipeline.of(ItemSource.Kind.SQL_SERVER, folder)) {
      String file = scene.pipeline().set("state_dir", null).write();
      ProcessBuilder command =
          new ProcessBuilder(bin + "/espelho", "run", file, "--until-caught-up");
      command.environment().clear();
      command.environment().put("PATH", bin.toString());
      command.environment().put("JAVA_HOME", System.getProperty("java.home"));
      command.environment().put("ESPELHO_JAVA_OPTS", "-XX:TieredStopAtLevel=1");

      assertThat(CommandResult.of(command.directory(folder.toFile())).orThrow().output())
          .contains("Caught up")
          .doesNotContain("SLF4J", "StatusLogger", "\tat ");
      assertThat(scene.rows()).isEqualTo(scene.source().rows());
      Path state = Path.of(file).resolveSibling("espelho-state");
      assertThat(state.resolve(scene.name())).isDirectory();

      // Where release 0.1.0 kept it: in the working directory.
      Path released = Files.move(state, folder.resolve("espelho-state"));
      assertThat(CommandResult.of(command).orThrow().output()).contains("resumes");
      assertThat(released.resolve(scene.name())).isDirectory();
      assertThat(state).doesNotExist();
    }
  }

  private static Path tarball() throws IOException {
    try (Stream<Path> built = Files.list(ProjectPaths.ROOT.resolve("target"))) {
      return built
          .filter(file -> file.toString().endsWith(".tar.gz"))
          .max(Comparator.comparingLong(file -> file.toFile().lastModified()))
          .orElseThrow(() -> new IllegalStateException("Run mvn package, without -Dquick."));
    }
  }
}
