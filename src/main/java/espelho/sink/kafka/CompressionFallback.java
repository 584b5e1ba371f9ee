package espelho.sink.kafka;

import espelho.config.KafkaTargetSettings;
import espelho.config.SecretText;
import espelho.model.EspelhoException;
import java.util.List;

/**
 * Chooses the publisher's compression. Brokers cannot be asked which they accept, so unless the
 * user has chosen one, each refusal moves the next producer on to a more widely accepted one.
 */
final class CompressionFallback {
  private static final String PROPERTY = "compression.type";
  private static final List<String> PREFERRED = List.of("lz4", "gzip", "none");

  private final String topic;
  private final List<String> candidates;
  private int refusals;

  CompressionFallback(KafkaTargetSettings settings) {
    topic = settings.topic();
    SecretText chosen = settings.properties().get(PROPERTY);
    candidates = chosen == null ? PREFERRED : List.of(chosen.resolve().strip());
  }

  String current() {
    return candidates.get(refusals);
  }

  /**
   * Notes that the brokers refused the current one. The failure is transient if another is left.
   */
  EspelhoException refused() {
    String what = "Topic %s refused messages with %s %s.".formatted(topic, PROPERTY, current());
    if (refusals + 1 < candidates.size()) {
      refusals++;
      return new EspelhoException(
          EspelhoException.Kind.TRANSIENT,
          "%s They are sent again with %s; set that in target.properties to start with it."
              .formatted(what, current()));
    }
    return new EspelhoException(
        EspelhoException.Kind.MISCONFIGURED,
        current().equals("none")
            ? what + " Publishing needs the message format of Kafka 0.11 or later."
            : what + " Remove it from target.properties, and the job finds one that is accepted.");
  }
}
