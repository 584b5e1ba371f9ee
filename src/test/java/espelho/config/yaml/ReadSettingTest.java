package espelho.config.yaml;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.config.ExtractionSettings;
import espelho.config.ExtractionSettings.Mode;
import espelho.config.PipelineSettings;
import espelho.model.CheckFindings;
import espelho.model.TableName;
import espelho.pipeline.registry.PipelineFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ReadSettingTest {
  private static final Map<String, String> SOURCES =
      Map.of(
          "cdc", "{type: sqlserver_cdc, host: h, database: d, user: u}",
          "kafka", "{type: kafka, bootstrap_servers: 'k:1', topics: t}",
          "query", "{type: query, url: 'jdbc:postgresql://h/d', user: u}");

  @TempDir Path folder;
  private final CheckFindings findings = new CheckFindings();

  private Optional<PipelineSettings> read(String source, String target, String keys)
      throws IOException {
    String text =
        """
        name: erp
        source: %s
        target: %s
        tables:
          - {source_schema: dbo, source_table: Sale, primary_key: Id}
          - {source_schema: dbo, source_table: Rate, %s}
        """
            .formatted(SOURCES.get(source), target, keys);
    return PipelineFile.read(Files.writeString(folder.resolve("p.yaml"), text), findings);
  }

  private Optional<PipelineSettings> read(String source, String keys) throws IOException {
    return read(source, "{host: h, database: d, user: u}", keys);
  }

  @Test
  void aQueriedTableFormsAQuerySourceOfItsOwnAndIsRefreshedEveryTenMinutes() throws IOException {
    PipelineSettings whole = read("cdc", "read: Query, mode: full_refresh").orElseThrow();

    PipelineSettings queried = whole.queried().orElseThrow();
    assertThat(whole.streamed().orElseThrow().sourceTables())
        .map(TableName::name)
        .containsExactly("Sale");
    assertThat(queried.sourceTables()).map(TableName::name).containsExactly("Rate");
    assertThat(queried.source().hasChangeLog()).isFalse();
    assertThat(queried.tables().get(0).primaryKey()).isEmpty();
    assertThat(queried.tables().get(0).extraction())
        .extracting(ExtractionSettings::mode, ExtractionSettings::every)
        .containsExactly(Mode.FULL_REFRESH, Duration.ofMinutes(10));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          cdc   | primary_key: a, every: 1m                    | every is only for a table with read: query
          cdc   | primary_key: a, mode: full_refresh           | add read: query
          cdc   | read: cdc                                    | in mode full_refresh or append, needs none
          cdc   | read: query                                  | primary_key is missing
          cdc   | primary_key: a, read: query, every: 10       | a number and a unit
          cdc   | primary_key: a, read: query, every: 500 ms   | from 1 second
          cdc   | primary_key: a, read: poll                   | one of cdc, query
          kafka | primary_key: a, read: query                  | a topic has no table to query
          query | primary_key: a, read: cdc                    | needs a source of type sqlserver_cdc
          query | primary_key: a, every: 1m                    | run --every
          """)
  void aSettingThatCannotApplyIsRefusedWithItsRemedy(String source, String keys, String message)
      throws IOException {
    assertThat(read(source, keys)).isEmpty();
    assertThat(findings.problems()).singleElement().asString().contains(":6", message);
  }

  @Test
  void aQueriedTableCannotBePublished() throws IOException {
    read("cdc", "{type: kafka, bootstrap_servers: 'k:1', topic: t}", "primary_key: a, read: query");

    assertThat(findings.problems()).singleElement().asString().contains("Only captured tables");
  }
}
