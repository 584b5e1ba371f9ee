package espelho.config;

import java.io.Serializable;
import java.util.List;
import java.util.Map;

/** How a Kafka source's keys and values are serialized: {@code encoding}, and its registry. */
public sealed interface KafkaEncoding extends Serializable {
  KafkaEncoding JSON = new Json();

  record Json() implements KafkaEncoding {}

  /**
   * Avro, whose schemas are in a registry.
   *
   * @param mixed {@code encoding: mixed}: values in JSON are read too
   */
  record Avro(SchemaRegistry registry, boolean mixed) implements KafkaEncoding {}

  /**
   * @param urls replicas of one registry, without a trailing slash
   * @param user empty for no authentication
   * @param properties Kafka's {@code ssl.*} properties
   */
  record SchemaRegistry(
      List<String> urls, SecretText user, SecretText password, Map<String, SecretText> properties)
      implements Serializable {}
}
