package espelho.pipeline.sink.kafka;

import espelho.config.KafkaTargetSettings;
import espelho.config.SqlServerSettings;
import espelho.config.TargetSettings;
import espelho.config.yaml.ConnectionSection;
import espelho.config.yaml.TargetSection;
import espelho.config.yaml.YamlSection;
import espelho.config.yaml.YamlValue;
import java.util.List;
import java.util.Map;

/** Reads a {@code target} of type {@code kafka}, and refuses the keys that mean nothing to one. */
final class KafkaTargetSection implements TargetSection {
  private static final String DOWNSTREAM = "Set it in the pipeline that reads the topic.";
  private static final String REMOVE = "Take it out.";
  private static final String DELIVERY =
      "Remove it: exactly-once delivery rests on the job's own value.";
  private static final String ENCODING = "Remove it: the job writes messages itself.";
  private static final String PARTITIONS = "Remove it: the job chooses each key's partition.";
  private static final Map<String, String> RESERVED_PROPERTIES =
      Map.ofEntries(
          Map.entry("bootstrap.servers", ConnectionSection.useSetting("bootstrap_servers")),
          Map.entry("transactional.id", DELIVERY),
          Map.entry("enable.idempotence", DELIVERY),
          Map.entry("acks", DELIVERY),
          Map.entry("group.id", DELIVERY),
          Map.entry("group.instance.id", DELIVERY),
          Map.entry("enable.auto.commit", DELIVERY),
          Map.entry("key.serializer", ENCODING),
          Map.entry("value.serializer", ENCODING),
          Map.entry("partitioner.class", PARTITIONS),
          Map.entry("partitioner.ignore.keys", PARTITIONS),
          Map.entry("max.request.size", "Remove it: the topic's max.message.bytes is the limit."));

  @Override
  public String type() {
    return KafkaTargetSettings.TYPE;
  }

  @Override
  public TargetSettings read(YamlSection target) {
    return new KafkaTargetSettings(
        ConnectionSection.brokers(target),
        target
            .required("topic")
            .matching(ConnectionSection.TOPIC, "one name of letters, digits, ., - and _")
            .orElse(""),
        ConnectionSection.properties(target, RESERVED_PROPERTIES));
  }

  @Override
  public void checkSource(String sourceType, YamlValue written) {
    if (!sourceType.equals(SqlServerSettings.TYPE)) {
      written.problem(
          "must be sqlserver_cdc, the only source that can be published to Kafka.",
          "Change the source, or give this one a PostgreSQL target.");
    }
  }

  @Override
  public void checkTopLevelKeys(YamlSection top) {
    for (String key :
        List.of(
            "column_naming",
            "source_time_zone",
            "schema_changes",
            "unmapped_tables",
            "allow_partial_history")) {
      refuse(top.optional(key), DOWNSTREAM);
    }
    refuseUnless(
        top.optional("on_bad_record"),
        "fail",
        "Dead letters are kept in PostgreSQL. " + DOWNSTREAM);
  }

  @Override
  public void checkTableKeys(YamlSection table) {
    refuse(table.optional("target_table"), DOWNSTREAM);
    refuse(table.optional("columns"), "Messages keep the source's names. " + DOWNSTREAM);
    refuse(table.optional("allow_empty"), REMOVE);
    refuseUnless(table.optional("mode"), "upsert", "The topic gets every change. " + DOWNSTREAM);
    refuse(table.optional("initial_load"), "The topic always gets a whole load. " + DOWNSTREAM);
  }

  private static void refuseUnless(YamlValue value, String harmless, String remedy) {
    if (value.text().filter(word -> !word.equalsIgnoreCase(harmless)).isPresent()) {
      refuse(value, remedy);
    }
  }

  private static void refuse(YamlValue value, String remedy) {
    if (value.isPresent()) {
      value.problem("does not apply when the target is a Kafka topic.", remedy);
    }
  }
}
