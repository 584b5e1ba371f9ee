package espelho.connector.kafka;

import java.util.Map;
import java.util.Optional;
import org.apache.kafka.common.config.TopicConfig;

/**
 * Those of a topic's settings that the brokers show. A service that only speaks Kafka's protocol
 * may show some or none, so an absent setting is unknown, and not at Kafka's default.
 *
 * @param denied the user lacks DESCRIBE_CONFIGS, so a grant would show them
 */
public record TopicSettings(Map<String, String> values, boolean denied) {

  public Optional<String> get(String name) {
    return Optional.ofNullable(values.get(name)).map(String::strip).filter(text -> !text.isEmpty());
  }

  public Optional<Long> number(String name) {
    return get(name).map(Long::parseLong);
  }

  public Optional<String> cleanupPolicy() {
    return get(TopicConfig.CLEANUP_POLICY_CONFIG);
  }

  public boolean isKnownToBeCompacted() {
    return cleanupPolicy().orElse("").contains(TopicConfig.CLEANUP_POLICY_COMPACT);
  }
}
