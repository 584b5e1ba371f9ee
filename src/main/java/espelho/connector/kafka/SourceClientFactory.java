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
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** Creates the Kafka source's consumers and admin clients. */
public record SourceClientFactory(KafkaSourceSettings settings, String groupId)
    implements Serializable {
  public static final String PARTITION_FETCH = "max.partition.fetch.bytes";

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
      Map.ofEntries(
          Map.entry("fetch.max.bytes", String.valueOf(8 << 20)),
          Map.entry(PARTITION_FETCH, String.valueOf(4 << 20)),
          Map.entry("max.poll.records", "1000"),
          // A consumer has one fetch in flight to a broker. While it waits for a partition that is
          // at its end, a partition with a backlog gets nothing.
          Map.entry("fetch.max.wait.ms", "100"),
          Map.entry("receive.buffer.bytes", "-1"));

  /** How often the job looks for new partitions and checks for stalls. */
  public Duration discoveryInterval() {
    return Duration.ofMillis(brokers().number("partition.discovery.interval.ms", 5_000));
  }

  public KafkaConnection brokers() {
    return new KafkaConnection("source", settings.bootstrapServers(), settings.properties());
  }

  Admin admin() {
    return open(
        properties -> {
          properties.remove(CLIENT_ID);
          properties.keySet().removeIf(SourceClientFactory::isForConsumersOnly);
          return brokers().admin(properties);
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
    return brokers().open(properties -> constructor.apply(forConsumer(properties)));
  }

  private Properties forConsumer(Properties properties) {
    DEFAULTS.forEach(properties::putIfAbsent);
    properties.putAll(FIXED);
    properties.put("group.id", groupId);
    properties.putIfAbsent("client.id.prefix", properties.getProperty(CLIENT_ID, groupId));
    return properties;
  }

  private static boolean isForConsumersOnly(Object name) {
    return (FIXED.containsKey(name) || DEFAULTS.containsKey(name))
        && !AdminClientConfig.configNames().contains(name);
  }
}
