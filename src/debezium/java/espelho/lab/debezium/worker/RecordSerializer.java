package espelho.lab.debezium.worker;

import com.fasterxml.jackson.databind.JsonNode;
import io.debezium.transforms.ByLogicalTableRouter;
import io.debezium.transforms.ExtractNewRecordState;
import java.net.URI;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.connect.header.Header;
import org.apache.kafka.connect.json.JsonConverter;
import org.apache.kafka.connect.source.SourceRecord;
import org.apache.kafka.connect.storage.Converter;
import org.apache.kafka.connect.storage.HeaderConverter;
import org.apache.kafka.connect.storage.SimpleHeaderConverter;
import org.apache.kafka.connect.transforms.Transformation;

/** Passes a connector's records through transforms and converters, as Kafka Connect does. */
final class RecordSerializer {
  private final String topicPrefix;
  private final List<Transformation<SourceRecord>> transforms = new ArrayList<>();
  private final Converter keys;
  private final Converter values;
  private final HeaderConverter headers = new SimpleHeaderConverter();

  RecordSerializer(JsonNode output, URI registry) {
    topicPrefix = output.get("topicPrefix").asText();
    keys = converter(output, registry, true);
    values = converter(output, registry, false);
    if (output.get("routed").asBoolean()) {
      add(
          new ByLogicalTableRouter<>(),
          Map.of("topic.regex", "(.+)", "topic.replacement", "$1-routed"));
    }
    if (output.hasNonNull("flattening")) {
      add(new ExtractNewRecordState<>(), settings(output.get("flattening")));
    }
  }

  private void add(Transformation<SourceRecord> transform, Map<String, String> settings) {
    transform.configure(settings);
    transforms.add(transform);
  }

  static Map<String, String> settings(JsonNode object) {
    Map<String, String> settings = new HashMap<>();
    object.properties().forEach(entry -> settings.put(entry.getKey(), entry.getValue().asText()));
    return settings;
  }

  /** Empty if the transform drops the record. */
  Optional<ProducerRecord<byte[], byte[]>> serialize(SourceRecord original) {
    // The transform adds headers in place, and other outputs must not see them.
    SourceRecord copy =
        original.newRecord(
            topicPrefix + original.topic().substring(original.topic().indexOf('.')),
            original.kafkaPartition(),
            original.keySchema(),
            original.key(),
            original.valueSchema(),
            original.value(),
            original.timestamp(),
            original.headers().duplicate());
    Optional<SourceRecord> record = Optional.of(copy);
    for (Transformation<SourceRecord> transform : transforms) {
      record = record.map(transform::apply);
    }
    return record.map(this::convert);
  }

  private ProducerRecord<byte[], byte[]> convert(SourceRecord record) {
    String topic = record.topic();
    ProducerRecord<byte[], byte[]> message =
        new ProducerRecord<>(
            topic,
            keys.fromConnectData(topic, record.keySchema(), record.key()),
            values.fromConnectData(topic, record.valueSchema(), record.value()));
    for (Header header : record.headers()) {
      byte[] value =
          headers.fromConnectHeader(topic, header.key(), header.schema(), header.value());
      message.headers().add(header.key(), value);
    }
    return message;
  }

  private static Converter converter(JsonNode output, URI registry, boolean isKey) {
    Converter converter =
        output.get("avro").asBoolean() ? new RegistryAvroConverter(registry) : new JsonConverter();
    converter.configure(settings(output.get("converter")), isKey);
    return converter;
  }
}
