package espelho.config.yaml;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.config.PipelineSettings;
import espelho.encode.TestMasks;
import espelho.model.CheckFindings;
import espelho.model.Mask;
import espelho.model.TableShaping;
import espelho.pipeline.registry.PipelineFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ShapingSectionTest {
  @TempDir Path folder;
  private final CheckFindings findings = new CheckFindings();

  @Test
  void eachMaskIsReadAndOnlyAHashKeepsTheKey() throws IOException {
    TableShaping all = shaping("masks: {id: HASH, b: redact, c: {keep_last: 4}}");
    assertThat(all.masks())
        .isEqualTo(Map.of("id", Mask.HASH, "b", Mask.REDACT, "c", new Mask.KeepLast(4)));
    assertThat(all.keyFingerprint()).isEqualTo("26b35d93a521fd58");
    assertThat(shaping("masks: {b: redact}").key()).isNull();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          masks: {a: sha1}                      | hash, redact or {keep_last: N}
          masks: {a: null}                      | has no value
          masks: {a: ""}                        | line 5
          masks: {a: {}}                        | keep_last
          masks: {a: [hash]}                    | takes a single value
          masks: {a: {keep_last: -1}}           | keep_last
          masks: {a: {keep_last: 1001}}         | keep_last
          masks: {a: {keep_first: 1}}           | keep_first
          masks: {a: {keep_last: 1, with: x}}   | with
          masks: [a]                            | masks
          masks: {a: hash, A: redact}           | masked twice
          masks: {ID: redact}                   | the only mask for a key
          masks: {Code: {keep_last: 2}}         | the only mask for a key
          filter: a = 1                         | cannot be used with a Kafka source
          """)
  void aBadSettingIsRefused(String setting, String saying) throws IOException {
    assertThat(read(key(TestMasks.KEY), setting)).isEmpty();
    assertThat(findings.problems()).asString().contains(saying);
  }

  @Test
  void aHashNeedsAKey() throws IOException {
    assertThat(read("", "masks: {a: hash}")).isEmpty();
    assertThat(findings.problems()).singleElement().asString().contains("Add mask_key");
  }

  @Test
  void aKeyIsMeasuredInBytesAndNeverShown() throws IOException {
    assertThat(read(key("ç".repeat(16)), "masks: {a: hash}")).isPresent();
    assertThat(read(key("k".repeat(31)), "masks: {a: hash}")).isEmpty();
    assertThat(findings.problems())
        .singleElement()
        .asString()
        .contains("fewer than 32 bytes")
        .doesNotContain("kkkk");
  }

  private String key(String secret) throws IOException {
    return "mask_key: ${file:" + Files.writeString(folder.resolve("key"), secret) + "}";
  }

  private TableShaping shaping(String setting) throws IOException {
    return read(key(TestMasks.KEY), setting).orElseThrow().tables().get(0).shaping();
  }

  private Optional<PipelineSettings> read(String key, String tableSetting) throws IOException {
    String text =
        """
        name: test
        %s
        source: {type: kafka, bootstrap_servers: "b:1", topics: [t]}
        target: {host: h, database: d, user: u}
        tables: [{source_schema: s, source_table: t, primary_key: [id, '"Code"'], %s}]
        """
            .formatted(key, tableSetting);
    return PipelineFile.read(Files.writeString(folder.resolve("pipeline.yaml"), text), findings);
  }
}
