package espelho.connector.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.kafka.KafkaBroker;
import espelho.lab.kafka.TestMessage;
import espelho.lab.kafka.TestTopic;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;

class PollSizeLimitIT {
  @Test
  void measuresEveryMessageWhicheverPartsItHas() {
    TestTopic topic = KafkaBroker.shared().createTopic(1);
    Map<String, String> headers = Map.of("note", "x".repeat(1000));
    topic.send(
        TestMessage.raw(headers, "key", "value"),
        TestMessage.raw(headers, "key", null),
        TestMessage.raw(headers, null, "value"),
        TestMessage.raw(headers, null, null));
    PollSizeLimit limit = new PollSizeLimit();
    Properties properties = new Properties();
    properties.put("bootstrap.servers", KafkaBroker.shared().bootstrapServers());

    try (Consumer<byte[], byte[]> consumer = new KafkaConsumer<>(limit.applyTo(properties))) {
      TopicPartition partition = new TopicPartition(topic.name(), 0);
      consumer.assign(List.of(partition));
      consumer.seek(partition, 0);
      while (consumer.position(partition) < 4) {
        List<ConsumerRecord<byte[], byte[]>> messages =
            limit.poll(consumer, Duration.ofSeconds(30), PollSizeLimit.BYTES).records(partition);

        assertThat(messages).isNotEmpty();
        assertThat(limit.polledBytes())
            .isEqualTo(messages.stream().mapToLong(PollSizeLimit::sizeOf).sum());
      }
    }
  }
}
