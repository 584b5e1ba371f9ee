package espelho.config.yaml;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.config.PipelineSettings;
import espelho.config.SourceSettings;
import espelho.model.CheckFindings;
import espelho.pipeline.sink.kafka.KafkaTargetType;
import espelho.pipeline.sink.postgres.PostgresTargetType;
import espelho.pipeline.source.sqlserver.SqlServerSourceType;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The parser reads a type of source that it has never heard of, once that is registered. */
class PipelineParserTest {
  private static final String POSTGRES = "{host: h, database: d, user: u}";

  private record JournalSettings(String path) implements SourceSettings {
    @Override
    public String type() {
      return "journal";
    }
  }

  private static final class JournalSection implements SourceSection {
    @Override
    public String type() {
      return "journal";
    }

    @Override
    public SourceSettings read(YamlSection source) {
      return new JournalSettings(source.required("path").text().orElse(""));
    }
  }

  @TempDir Path folder;
  private final CheckFindings findings = new CheckFindings();

  @Test
  void aRegisteredSourceReadsItsOwnKeys() throws IOException {
    assertThat(read("{type: journal, path: /log}", POSTGRES).map(PipelineSettings::source))
        .contains(new JournalSettings("/log"));
  }

  @Test
  void anUnknownTypeIsAnsweredWithTheRegisteredOnes() throws IOException {
    assertThat(read("{type: diary, path: /log}", POSTGRES)).isEmpty();
    assertThat(findings.problems())
        .singleElement()
        .asString()
        .contains("Give one of sqlserver_cdc, journal.");
  }

  @Test
  void theKafkaTargetRefusesASourceThatItDoesNotKnow() throws IOException {
    assertThat(
            read(
                "{type: journal, path: /log}", "{type: kafka, bootstrap_servers: 'b:1', topic: t}"))
        .isEmpty();
    assertThat(findings.problems()).singleElement().asString().contains("must be sqlserver_cdc");
  }

  private Optional<PipelineSettings> read(String source, String target) throws IOException {
    String text =
        """
        name: test
        source: %s
        target: %s
        tables: [{source_schema: s, source_table: t, primary_key: k}]
        """
            .formatted(source, target);
    return new PipelineParser(
            List.of(new SqlServerSourceType(), new JournalSection()),
            List.of(new PostgresTargetType(), new KafkaTargetType()))
        .read(Files.writeString(folder.resolve("pipeline.yaml"), text), findings);
  }
}
