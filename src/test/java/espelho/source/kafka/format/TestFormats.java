package espelho.source.kafka.format;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.config.KafkaSourceSettings;
import espelho.config.PipelineSettings;
import espelho.lab.kafka.TestMessage;
import espelho.model.CheckFindings;
import espelho.model.TableBinding;
import espelho.pipeline.registry.PipelineFile;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Formats made from a pipeline file, as users make them. */
public record TestFormats(Path folder) {
  /** Reads a file whose {@code source} has these keys too, written in flow style. */
  Optional<PipelineSettings> read(String sourceKeys, CheckFindings findings) {
    String text =
        """
        name: erp
        source_time_zone: "-03:00"
        source: {type: kafka, bootstrap_servers: "127.0.0.1:9092", %s%s}
        target: {host: localhost, database: replica, user: u}
        tables: [{source_schema: dbo, source_table: item, primary_key: ID, target_table: item}]
        """
            .formatted(sourceKeys.contains("topics:") ? "" : "topics: [erp], ", sourceKeys);
    try {
      return PipelineFile.read(Files.writeString(folder.resolve("pipeline.yaml"), text), findings);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public MessageFormatFactory of(String sourceKeys, TableBinding... tables) {
    CheckFindings findings = new CheckFindings();
    Optional<PipelineSettings> pipeline = read(sourceKeys, findings);
    assertThat(findings.problems()).isEmpty();
    return new MessageFormatFactory(
        pipeline.orElseThrow(),
        (KafkaSourceSettings) pipeline.orElseThrow().source(),
        List.of(tables),
        Map.of());
  }

  public MessageFormat open(String sourceKeys, TableBinding... tables) {
    return of(sourceKeys, tables).open(new InMemoryTopic(1));
  }

  /** What the file's reader and the format's own check find. */
  String problems(String sourceKeys) {
    CheckFindings findings = new CheckFindings();
    read(sourceKeys, findings)
        .ifPresent(
            pipeline ->
                new MessageFormatFactory(
                        pipeline, (KafkaSourceSettings) pipeline.source(), List.of(), Map.of())
                    .check(findings));
    return findings.problems().toString();
  }

  /** JSON is written with single quotes here. */
  public static TestMessage message(String key, String value) {
    return TestMessage.raw(Map.of(), json(key), json(value));
  }

  static String json(String singleQuoted) {
    return singleQuoted == null ? null : singleQuoted.replace('\'', '"');
  }
}
