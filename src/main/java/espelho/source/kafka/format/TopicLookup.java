package espelho.source.kafka.format;

import espelho.model.KafkaOffset;
import java.util.function.Predicate;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** What a format may ask the brokers. Each call makes requests, so it is for rare messages. */
public interface TopicLookup {
  /** The current number, since a topic can grow at any moment. */
  int partitionCount(String topic);

  /** Passes on a partition's messages before this one, newest first, while the reader says true. */
  void readBackwards(KafkaOffset before, Predicate<ConsumerRecord<byte[], byte[]>> reader);
}
