package espelho.source.kafka.decode;

import espelho.config.KafkaEncoding;
import espelho.connector.kafka.SchemaRegistryClient;
import espelho.source.kafka.avro.AvroSchemaResolver;
import java.time.Duration;

/** Applies a source's {@code encoding} to each kind of format. */
public final class PartDecoders {
  /** As for every transient failure. After that Flink restarts the job, where it is visible. */
  private static final Duration RETRY_FOR = Duration.ofMinutes(1);

  private PartDecoders() {}

  /** A decoder that also gives Kafka Connect's types, for {@code format: debezium}. */
  public static PartDecoder typed(KafkaEncoding encoding, MessagePart part) {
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

  /** A decoder for the other formats, which converts every logical type itself. */
  public static AvroPartDecoder plain(KafkaEncoding.Avro settings, MessagePart part) {
    return new AvroPartDecoder(
        schemas(settings), part, settings.mixed(), AvroConnectTypes::toPlainJson);
  }

  private static AvroSchemaResolver schemas(KafkaEncoding.Avro settings) {
    return new AvroSchemaResolver(new SchemaRegistryClient(settings.registry(), RETRY_FOR));
  }
}
