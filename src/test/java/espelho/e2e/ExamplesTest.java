package espelho.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import espelho.lab.ProjectPaths;
import espelho.model.CheckFindings;
import espelho.pipeline.registry.PipelineFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The files in {@code examples}, as far as they can be checked without their servers. */
class ExamplesTest {
  private static final Path EXAMPLES = ProjectPaths.ROOT.resolve("examples");

  @ParameterizedTest
  @ValueSource(strings = {"sqlserver.yaml", "kafka.yaml", "transform/pipeline.yaml"})
  void aPipelineReadsWithoutAProblemOrAWarning(String name, @TempDir Path folder)
      throws IOException {
    Path secret = Files.writeString(folder.resolve("secret"), "any");
    String text =
        Files.readString(EXAMPLES.resolve(name))
            .replaceAll(
                "\\$\\{(env|file):[^}]+}", Matcher.quoteReplacement("${file:" + secret + "}"));
    CheckFindings findings = new CheckFindings();

    assertThat(PipelineFile.read(Files.writeString(folder.resolve("example.yaml"), text), findings))
        .as("%s", findings.problems())
        .isPresent();
    assertThat(findings.warnings()).isEmpty();
  }

  @Test
  void composePublishesItsPortsOnLoopbackAlone() throws IOException {
    List<String> ports = new ArrayList<>();
    JsonNode compose = new YAMLMapper().readTree(EXAMPLES.resolve("compose.yaml").toFile());
    compose.findValues("ports").forEach(list -> list.forEach(port -> ports.add(port.asText())));

    assertThat(ports).isNotEmpty().allMatch(port -> port.startsWith("127.0.0.1:"));
  }
}
