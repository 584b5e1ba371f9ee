package espelho.sink.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.kafka.KafkaBroker;
import espelho.lab.kafka.TestTopic;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.serialization.StringDeserializer;

/** A committed message, as a plain Kafka consumer sees it. */
record ConsumedMessage(int partition, Map<String, String> headers, String key, String value) {

  /** All of them, partition by partition, once no transaction is open. */
  static List<ConsumedMessage> in(TestTopic topic) {
    Map<String, Object> settings =
        Map.of(
            "bootstrap.servers",
            KafkaBroker.shared().bootstrapServers(),
            "isolation.level",
            "read_committed",
            "fetch.max.wait.ms",
            10);
    try (Consumer<String, String> consumer =
        new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
      List<ConsumedMessage> messages = new ArrayList<>();
      for (int partition = 0;
          partition < consumer.partitionsFor(topic.name()).size();
          partition++) {
        TopicPartition which = new TopicPartition(topic.name(), partition);
        long end = topic.endOffset(partition);
        consumer.assign(List.of(which));
        consumer.seek(which, 0);
        Instant deadline = Instant.now().plusSeconds(20);
        while (consumer.position(which) < end) {
          assertThat(Instant.now()).as("a transaction is still open").isBefore(deadline);
          consumer.poll(Duration.ofMillis(20)).forEach(message -> messages.add(of(message)));
        }
      }
      return messages;
    }
  }

  static List<String> lines(TestTopic topic) {
    return in(topic).stream().map(ConsumedMessage::line).toList();
  }

  /** JSON has single quotes here. */
  String line() {
    return "%s %s.%s %s %s"
        .formatted(headers.get("op"), headers.get("schema"), headers.get("table"), key, value)
        .replace('"', '\'');
  }

  private static ConsumedMessage of(ConsumerRecord<String, String> message) {
    Map<String, String> headers = new HashMap<>();
    for (Header header : message.headers()) {
      headers.put(header.key(), new String(header.value(), StandardCharsets.UTF_8));
    }
    return new ConsumedMessage(message.partition(), headers, message.key(), message.value());
  }
}
