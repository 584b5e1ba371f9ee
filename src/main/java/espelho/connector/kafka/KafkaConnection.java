package espelho.connector.kafka;

import espelho.config.KafkaSourceSettings;
import espelho.config.SecretText;
import espelho.model.EspelhoException;
import espelho.model.Findings;
import java.time.Duration;
import java.util.Locale;
import java.util.Map;

/**
 * The connection settings of a source or target Kafka cluster, with explanations of its failures.
 *
 * @param section {@code source} or {@code target}: the part of the pipeline file that remedies name
 */
public record KafkaConnection(
    String section, String bootstrapServers, Map<String, SecretText> properties) {

  static KafkaConnection of(KafkaSourceSettings settings) {
    return new KafkaConnection("source", settings.bootstrapServers(), settings.properties());
  }

  /** Whether any bootstrap address accepts a connection. If not, adds a problem to the findings. */
  public boolean canBeReached(Findings findings) {
    return BootstrapProbe.reaches(this, findings);
  }

  public EspelhoException explain(Throwable failure) {
    return KafkaErrors.explain(failure, this);
  }

  /** Explains why a client could not be created, without quoting its properties. */
  public EspelhoException explainConstruction(Throwable failure) {
    return KafkaErrors.explainConstruction(failure, this);
  }

  /** A property that is a number of milliseconds. */
  public Duration millis(String name, long fallback) {
    return Duration.ofMillis(number(name, fallback));
  }

  public long number(String name, long fallback) {
    SecretText written = properties.get(name);
    if (written == null) {
      return fallback;
    }
    String value = written.resolve().strip();
    if (!value.matches("[1-9][0-9]{0,8}")) {
      throw new EspelhoException(
          EspelhoException.Kind.MISCONFIGURED,
          "The Kafka property "
              + name
              + " is not a positive number. Give it in digits, without a unit.");
    }
    return Long.parseLong(value);
  }

  String securityProtocol() {
    SecretText protocol = properties.get("security.protocol");
    return protocol == null ? "PLAINTEXT" : protocol.resolve().strip().toUpperCase(Locale.ROOT);
  }
}
