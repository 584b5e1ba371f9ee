package espelho.source.kafka.reader;

import espelho.connector.kafka.KafkaClusterInspector;
import espelho.connector.kafka.PartitionProbe;
import espelho.connector.kafka.SourceClientFactory;
import espelho.model.KafkaOffset;
import espelho.source.kafka.format.TopicLookup;
import java.util.List;
import java.util.function.Predicate;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;

/** Answers a format's questions, with a new client for each. */
record BrokerTopicLookup(SourceClientFactory clients) implements TopicLookup {
  @Override
  public int partitionCount(String topic) {
    try (KafkaClusterInspector cluster = new KafkaClusterInspector(clients)) {
      return KafkaClusterInspector.partitionsOf(cluster.describeAll(List.of(topic))).size();
    }
  }

  @Override
  public void readBackwards(KafkaOffset before, Predicate<ConsumerRecord<byte[], byte[]>> reader) {
    try (PartitionProbe probe = new PartitionProbe(clients)) {
      probe.readBackwards(
          new TopicPartition(before.topic(), before.partition()), before.offset(), reader);
    }
  }
}
