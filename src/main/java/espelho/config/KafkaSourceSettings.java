package espelho.config;

import java.util.List;
import java.util.Map;

/**
 * A source of type {@code kafka}.
 *
 * @param properties passed to every Kafka client
 */
public record KafkaSourceSettings(
    String bootstrapServers,
    List<String> topics,
    Map<String, SecretText> properties,
    KafkaFormat format)
    implements SourceSettings {
  public static final String TYPE = "kafka";

  /** With {@code format: flat}. */
  public KafkaSourceSettings(
      String bootstrapServers, List<String> topics, Map<String, SecretText> properties) {
    this(bootstrapServers, topics, properties, KafkaFormat.FLAT);
  }

  @Override
  public String type() {
    return TYPE;
  }
}
