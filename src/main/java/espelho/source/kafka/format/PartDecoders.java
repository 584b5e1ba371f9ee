package espelho.source.kafka.format;

import espelho.config.KafkaEncoding;
import espelho.connector.kafka.SchemaRegistryClient;
import espelho.source.kafka.avro.AvroSchemaResolver;
import java.time.Duration;

/** Applies a source's {@code encoding} to each kind of format. */
final class PartDecoders {
  /** As for every transient failure. After that Flink restarts the job, where it is visible. */
  private static final Duration RETRY_FOR = Duration.ofMinutes(1);

  private PartDecoders() {}

  /** A decoder that also gives Kafka Connect's types, for {@code format: debezium}. */
  static PartDecoder typed(KafkaEncoding encoding, MessagePart part) {
    PartDecoder json = new ConnectEnvelopeParser(part);
    if (!(encoding instanceof KafkaEncoding.Avro settings)) {
      return json;
    }
    AvroPartDecoder avro =
        new AvroPartDecoder(
            schemas(settings), part, settings.mixed(), AvroConnectTypes::exceptConnectTypes);
    return bytes -> {
      DecodedPart decoded = avro.read(bytes);
      return decoded != null ? decoded : json.read(bytes);
    };
  }

  /** Makes a format of plain JSON read this encoding. */
  static MessageFormat plain(KafkaEncoding encoding, MessageFormat format) {
    return encoding instanceof KafkaEncoding.Avro settings
        ? new PlainAvroFormat(
            format, plain(settings, MessagePart.KEY), plain(settings, MessagePart.ROW))
        : format;
  }

  private static AvroPartDecoder plain(KafkaEncoding.Avro settings, MessagePart part) {
    return new AvroPartDecoder(
        schemas(settings), part, settings.mixed(), AvroConnectTypes::toPlainJson);
  }

  private static AvroSchemaResolver schemas(KafkaEncoding.Avro settings) {
    return new AvroSchemaResolver(new SchemaRegistryClient(settings.registry(), RETRY_FOR));
  }
}
