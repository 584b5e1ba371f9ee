package espelho.config.yaml;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import espelho.model.CheckFindings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PipelineFileTextTest {
  @TempDir private Path folder;
  private final CheckFindings findings = new CheckFindings();

  @Test
  void filesShorterThanAByteOrderMarkAreRead() throws IOException {
    assertThat(lines(new byte[0])).contains(List.of());
    assertThat(lines("a".getBytes(UTF_8))).contains(List.of("a"));
    assertThat(lines("é".getBytes(UTF_8))).contains(List.of("é"));
  }

  @Test
  void aByteOrderMarkThatSurvivedAConversionIsIgnored() throws IOException {
    assertThat(lines("\ufeffa: é\n".getBytes(UTF_16))).contains(List.of("a: é"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"éa: b\nc: d\n", "a: \0\né\n", "a: Ã"})
  void badBytesAreReportedWithTheirLineHoweverLateTheyCome(String rest) throws IOException {
    assertThat(lines(("# comment\n".repeat(5000) + rest).getBytes(ISO_8859_1))).isEmpty();
    assertThat(findings.problems().toString()).contains("line 5001", "other than UTF-8");
  }

  @Test
  void utf16WithoutAByteOrderMarkIsReported() throws IOException {
    assertThat(lines("a: b\n".getBytes(UTF_16LE))).isEmpty();
    assertThat(findings.problems().toString()).contains("line 1", "other than UTF-8");
  }

  private Optional<List<String>> lines(byte[] bytes) throws IOException {
    Path file = Files.write(folder.resolve("pipeline.yaml"), bytes);
    PipelineFileProblems problems = new PipelineFileProblems(file);
    Optional<List<String>> lines =
        PipelineFileText.read(file, problems).map(PipelineFileText::lines);
    problems.addTo(findings);
    return lines;
  }
}
