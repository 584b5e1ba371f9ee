package espelho.connector.kafka;

import espelho.config.KafkaSourceSettings;
import java.io.Serializable;
import java.time.Duration;
import java.util.Map;
import java.util.Properties;
import java.util.function.Function;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AdminClientConfig;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/**
 * Builds the Kafka source's consumers and admin clients. Secrets are resolved each time that one is
 * created.
 */
public record ClientProperties(KafkaSourceSettings settings, String groupId)
    implements Serializable {
  public static final String PARTITION_FETCH = "max.partition.fetch.bytes";

  private static final String API_TIMEOUT = "default.api.timeout.ms";
  private static final String REQUEST_TIMEOUT = "request.timeout.ms";
  private static final String DISCOVERY_INTERVAL = "partition.discovery.interval.ms";
  private static final String CLIENT_ID = "client.id";

  /** Properties that correctness depends on. Users cannot override them. */
  private static final Map<String, String> FIXED =
      Map.of(
          "auto.offset.reset", "none",
          "enable.auto.commit", "false",
          "isolation.level", "read_committed",
          "allow.auto.create.topics", "false",
          "key.deserializer", ByteArrayDeserializer.class.getName(),
          "value.deserializer", ByteArrayDeserializer.class.getName());

  /** Fetches are large enough to hide the round trip, yet small next to the job's change buffer. */
  private static final Map<String, String> DEFAULTS =
      Map.of(
          "fetch.max.bytes",
          String.valueOf(8 << 20),
          PARTITION_FETCH,
          String.valueOf(4 << 20),
          "max.poll.records",
          "1000",
          "receive.buffer.bytes",
          "-1",
          "enable.metrics.push",
          "false");

  /** The timeout of a request to the brokers. */
  Duration timeout() {
    return brokers().millis(API_TIMEOUT, 10_000);
  }

  /** How often the job looks for new partitions and checks for stalls. */
  public Duration discoveryInterval() {
    return brokers().millis(DISCOVERY_INTERVAL, 5_000);
  }

  public KafkaConnection brokers() {
    return KafkaConnection.of(settings);
  }

  Admin admin() {
    return open(
        properties -> {
          // The admin client refuses a request timeout that is longer than the whole call's.
          Duration request = brokers().millis(REQUEST_TIMEOUT, timeout().toMillis());
          properties.put(API_TIMEOUT, String.valueOf(timeout().toMillis()));
          properties.put(
              REQUEST_TIMEOUT, String.valueOf(Math.min(request.toMillis(), timeout().toMillis())));
          properties.remove(CLIENT_ID);
          properties.keySet().removeIf(ClientProperties::isForConsumersOnly);
          return Admin.create(properties);
        });
  }

  /** A consumer without a group, for inspecting single messages. */
  Consumer<byte[], byte[]> probe(PollSizeLimit limit) {
    return open(
        properties -> {
          properties.remove("group.id");
          properties.put("fetch.max.wait.ms", "0");
          return new KafkaConsumer<>(limit.applyTo(properties));
        });
  }

  /** Creates a client from the consumer properties. A failure is explained without quoting them. */
  public <T> T open(Function<Properties, T> constructor) {
    Properties properties = new Properties();
    properties.putAll(DEFAULTS);
    settings.properties().forEach((name, value) -> properties.put(name, value.resolve()));
    properties.putAll(FIXED);
    properties.put("bootstrap.servers", settings.bootstrapServers());
    properties.put("group.id", groupId);
    properties.putIfAbsent("client.id.prefix", properties.getProperty(CLIENT_ID, groupId));
    try {
      return constructor.apply(properties);
    } catch (KafkaException e) {
      throw brokers().explainConstruction(e);
    }
  }

  private static boolean isForConsumersOnly(Object name) {
    return (FIXED.containsKey(name) || DEFAULTS.containsKey(name))
        && !AdminClientConfig.configNames().contains(name);
  }
}
