package espelho.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The demo, whose SQL Server is the stand-in. */
class DemoIT {

  @Test
  void stoppedByASignalItStillComparesEveryRowAndLeavesNothingBehind(@TempDir Path temporary)
      throws IOException {
    // Under root, PostgreSQL runs as another user, who must be able to reach its folder.
    Files.setPosixFilePermissions(temporary, PosixFilePermissions.fromString("rwxr-xr-x"));
    try (RunningCommand demo = RunningCommand.startJar("-Djava.io.tmpdir=" + temporary, "demo")) {
      demo.awaitOutput("sales.Orders: streaming");
      assertThat(temporary).isNotEmptyDirectory();

      demo.stop().assertDone("stand-in", "psql postgresql://", "web UI", "rows are equal");
    }
    assertThat(temporary).isEmptyDirectory();
  }
}
