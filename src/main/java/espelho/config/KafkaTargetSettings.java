package espelho.config;

import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Map;

/**
 * A target of type {@code kafka}.
 *
 * @param properties passed to every Kafka client
 */
public record KafkaTargetSettings(
    String bootstrapServers, String topic, Map<String, SecretText> properties)
    implements TargetSettings {

  /** No transaction stays open between checkpoints, so any interval will do. */
  @Override
  public Duration flushInterval() {
    return ChronoUnit.FOREVER.getDuration();
  }

  /** As long as a broker lets a transaction last by default. */
  @Override
  public Duration queryTimeout() {
    return Duration.ofMinutes(15);
  }
}
