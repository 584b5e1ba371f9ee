package espelho.connector.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.kafka.KafkaBroker;
import espelho.lab.kafka.TestMessage;
import espelho.lab.kafka.TestTopic;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.stream.IntStream;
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

  /** Fails if the consumer starts to drop, or to fail on, a message whose deserializer throws. */
  @Test
  void aFullPollReturnsItsMessagesAndTheNextOneResumesAfterThem() {
    TestTopic topic = KafkaBroker.shared().createTopic(1);
    topic.sendAll(
        IntStream.range(0, 10).mapToObj(n -> TestMessage.raw(Map.of(), "k" + n, "x".repeat(1000))));
    PollSizeLimit limit = new PollSizeLimit();
    Properties properties = new Properties();
    properties.put("bootstrap.servers", KafkaBroker.shared().bootstrapServers());

    List<Long> offsets = new ArrayList<>();
    try (Consumer<byte[], byte[]> consumer = new KafkaConsumer<>(limit.applyTo(properties))) {
      TopicPartition partition = new TopicPartition(topic.name(), 0);
      consumer.assign(List.of(partition));
      consumer.seek(partition, 0);
      while (consumer.position(partition) < 10) {
        List<ConsumerRecord<byte[], byte[]>> messages =
            limit.poll(consumer, Duration.ofSeconds(30), 2500).records(partition);
        assertThat(messages).hasSizeBetween(1, 3);
        messages.forEach(message -> offsets.add(message.offset()));
      }
    }
    assertThat(offsets).containsExactly(0L, 1L, 2L, 3L, 4L, 5L, 6L, 7L, 8L, 9L);
  }
}
