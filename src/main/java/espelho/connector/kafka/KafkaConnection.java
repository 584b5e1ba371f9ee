package espelho.connector.kafka;

import espelho.config.SecretText;
import espelho.model.EspelhoException;
import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import java.util.Properties;
import java.util.function.Function;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.KafkaException;

/**
 * A source or target Kafka cluster. Creates its clients, resolving secrets each time.
 *
 * @param section {@code source} or {@code target}: the part of the pipeline file that remedies name
 */
public record KafkaConnection(
    String section, String bootstrapServers, Map<String, SecretText> properties) {

  private static final String API_TIMEOUT = "default.api.timeout.ms";
  private static final String REQUEST_TIMEOUT = "request.timeout.ms";

  /** Azure drops a connection after four idle minutes, and the client's next request is lost. */
  private static final String MAX_IDLE_MILLIS = "180000";

  /** Creates a client from the user's properties. A failure is explained without quoting them. */
  public <T> T open(Function<Properties, T> constructor) {
    Properties resolved = new Properties();
    resolved.put("enable.metrics.push", "false");
    resolved.put("connections.max.idle.ms", MAX_IDLE_MILLIS);
    resolved.put("metadata.max.age.ms", MAX_IDLE_MILLIS);
    properties.forEach((name, value) -> resolved.put(name, value.resolve()));
    resolved.put("bootstrap.servers", bootstrapServers);
    try {
      return constructor.apply(resolved);
    } catch (KafkaException | NoClassDefFoundError e) {
      throw KafkaErrors.explainConstruction(e, this);
    }
  }

  /** An admin client, for use within {@link #open}. */
  public Admin admin(Properties resolved) {
    long call = timeout().toMillis();
    resolved.put(API_TIMEOUT, String.valueOf(call));
    // The admin client refuses a request timeout that is longer than the whole call's.
    resolved.put(REQUEST_TIMEOUT, String.valueOf(Math.min(call, number(REQUEST_TIMEOUT, call))));
    return Admin.create(resolved);
  }

  /** The timeout of a call to the brokers. */
  public Duration timeout() {
    return Duration.ofMillis(number(API_TIMEOUT, 10_000));
  }

  public EspelhoException explain(Throwable failure) {
    return KafkaErrors.explain(failure, this);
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
          "The Kafka property %s is not a positive number. Give it in digits, without a unit."
              .formatted(name));
    }
    return Long.parseLong(value);
  }

  String securityProtocol() {
    SecretText protocol = properties.get("security.protocol");
    return protocol == null ? "PLAINTEXT" : protocol.resolve().strip().toUpperCase(Locale.ROOT);
  }
}
