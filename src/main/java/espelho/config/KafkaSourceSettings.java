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
    KafkaFormat format,
    KafkaEncoding encoding)
    implements SourceSettings {
  public static final String TYPE = "kafka";

  @Override
  public String type() {
    return TYPE;
  }
}
