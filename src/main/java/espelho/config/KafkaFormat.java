package espelho.config;

import java.io.Serializable;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** How a Kafka source's messages are laid out: {@code format}, and the settings that go with it. */
public sealed interface KafkaFormat extends Serializable
    permits KafkaFormat.Flat, DebeziumSettings, TransformSettings, KafkaFormat.Plugin {
  KafkaFormat FLAT = new Flat();

  record Flat() implements KafkaFormat {}

  /**
   * {@code format: custom}, with Java code for a transform.
   *
   * @param jar where the code is; null if it is on the class path
   */
  record Plugin(String name, @Nullable String jar, Map<String, SecretText> options)
      implements KafkaFormat {}
}
