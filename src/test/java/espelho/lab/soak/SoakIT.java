package espelho.lab.soak;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import org.junit.jupiter.api.Test;

class SoakIT {
  @Test
  void theReplicaStaysWholeThroughAShortSoakOfTheStandIn() {
    ByteArrayOutputStream output = new ByteArrayOutputStream();

    int status =
        SoakCommand.run(
            new PrintStream(output, true, StandardCharsets.UTF_8),
            "--source=sqlserver",
            "--seconds=25",
            "--rows=6000",
            "--seed=1",
            "--faults=kill_taskmanager,crash_during_commit,cut_source,cut_target,fresh_copy");

    assertThat(output.toString(StandardCharsets.UTF_8))
        .containsPattern("faults=[1-9]\\d* differing_rows=0 torn_reads=0\\R$")
        .doesNotContain("FAILED");
    assertThat(status).isZero();
  }
}
