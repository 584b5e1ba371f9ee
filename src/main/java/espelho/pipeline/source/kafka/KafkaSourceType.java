package espelho.pipeline.source.kafka;

import espelho.config.ExtractionSettings;
import espelho.config.KafkaSourceSettings;
import espelho.config.PipelineSettings;
import espelho.config.SourceSettings;
import espelho.config.yaml.ConnectionSection;
import espelho.config.yaml.YamlSection;
import espelho.config.yaml.YamlValue;
import espelho.pipeline.StreamSourceType;
import espelho.source.ChangeSource;
import espelho.source.kafka.KafkaChangeSource;
import java.time.ZoneId;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The source type {@code kafka}: change events in topics. It has no catalog and no rows. */
public final class KafkaSourceType implements StreamSourceType {
  private static final String OFFSETS = "Remove it: the job keeps its own offsets.";
  private static final String DECODING = "Remove it: the job decodes messages itself.";
  private static final Map<String, String> RESERVED_PROPERTIES =
      Map.of(
          "bootstrap.servers", ConnectionSection.useSetting("bootstrap_servers"),
          "group.id", "Remove it: the group id is made from name and group_id_suffix.",
          "group.instance.id", OFFSETS,
          "enable.auto.commit", OFFSETS,
          "auto.offset.reset", OFFSETS,
          "key.deserializer", DECODING,
          "value.deserializer", DECODING,
          "isolation.level", "Remove it: only committed messages are replicated.",
          "allow.auto.create.topics", "Remove it: the job creates no topic.");

  @Override
  public String type() {
    return KafkaSourceSettings.TYPE;
  }

  @Override
  public SourceSettings read(YamlSection source) {
    return new KafkaSourceSettings(
        ConnectionSection.brokers(source),
        source
            .required("topics")
            .namesMatching(
                ConnectionSection.TOPIC, "A topic's name has letters, digits, ., - and _."),
        ConnectionSection.properties(source, RESERVED_PROPERTIES),
        FormatSection.read(source),
        EncodingSection.read(source));
  }

  @Override
  public Optional<ExtractionSettings> readExtraction(YamlSection table, ZoneId zone) {
    YamlValue read = table.optional("read");
    if (read.choosesOver("cdc", "query")) {
      read.problem(
          "is query, and a topic has no table to query.",
          "Read this table in a pipeline of its own, with a source of type query.");
    }
    return Optional.empty();
  }

  @Override
  public boolean canFilter() {
    return false;
  }

  @Override
  public boolean acceptsTopLevelKeys() {
    return true;
  }

  @Override
  public ChangeSource changeSource(PipelineSettings pipeline) {
    return new KafkaChangeSource(pipeline, (KafkaSourceSettings) pipeline.source(), List.of());
  }
}
