package espelho.source.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.kafka.KafkaBroker;
import espelho.lab.kafka.Message;
import espelho.lab.kafka.Topic;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;

class PollLimitIT {
  @Test
  void measuresEveryMessageWhicheverPartsItHas() {
    Topic topic = KafkaBroker.shared().createTopic(1);
    Map<String, String> headers = Map.of("note", "x".repeat(1000));
    topic.send(
        Message.raw(headers, "key", "value"),
        Message.raw(headers, "key", null),
        Message.raw(headers, null, "value"),
        Message.raw(headers, null, null));
    PollLimit limit = new PollLimit();
    Properties properties = new Properties();
    properties.put("bootstrap.servers", KafkaBroker.shared().bootstrapServers());

    try (Consumer<byte[], byte[]> consumer = new KafkaConsumer<>(limit.applyTo(properties))) {
      TopicPartition partition = new TopicPartition(topic.name(), 0);
      consumer.assign(List.of(partition));
      consumer.seek(partition, 0);
      while (consumer.position(partition) < 4) {
        List<ConsumerRecord<byte[], byte[]>> messages =
            limit.poll(consumer, Duration.ofSeconds(30), PollLimit.BYTES).records(partition);

        assertThat(messages).isNotEmpty();
        assertThat(limit.polledBytes())
            .isEqualTo(messages.stream().mapToLong(PollLimit::sizeOf).sum());
      }
    }
  }
}
