package espelho.flink.compat;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import espelho.lab.kafka.KafkaBroker;
import espelho.lab.kafka.TestMessage;
import espelho.lab.kafka.TestTopic;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.base.source.reader.RecordsBySplits;
import org.apache.flink.connector.base.source.reader.RecordsWithSplitIds;
import org.apache.flink.connector.kafka.source.split.KafkaPartitionSplit;
import org.apache.flink.connector.kafka.source.split.KafkaPartitionSplitSerializer;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Fails if the Kafka connector's internal reader, split reader or split format changes. */
@Timeout(value = 60, unit = TimeUnit.SECONDS)
class KafkaSourceShimIT {

  @Test
  void theStoredFormatOfASplitIsUnchanged() throws Exception {
    KafkaPartitionSplitSerializer serializer = new KafkaPartitionSplitSerializer();
    KafkaPartitionSplit split = new KafkaPartitionSplit(new TopicPartition("erp", 2), 41);
    String stored = "0003657270" + "00000002" + "0000000000000029" + "8000000000000000";

    assertThat(serializer.getVersion()).isZero();
    assertThat(HexFormat.of().formatHex(serializer.serialize(split))).isEqualTo(stored);
    assertThat(serializer.deserialize(0, HexFormat.of().parseHex(stored))).isEqualTo(split);
  }

  @Test
  void aSubclassReadsReleasesAndCommitsThroughTheConnectorsConsumer() throws Exception {
    TestTopic topic = KafkaBroker.shared().createTopic(1);
    TopicPartition partition = new TopicPartition(topic.name(), 0);
    for (String value : List.of("a", "b", "c", "release", "d")) {
      topic.send(TestMessage.raw(Map.of(), null, value));
    }
    List<String> emitted = new ArrayList<>();
    try (Reader reader = new Reader(topic.name(), emitted)) {
      reader.addSplits(
          List.of(new KafkaPartitionSplit(partition, 2), new KafkaPartitionSplit(partition, 1)));
      assertThat(reader.restored).isEqualTo(Map.of(partition, 2L));
      assertThat(reader.snapshotState(1)).isEmpty();

      reader.startReading(reader.restored);
      reader.pollUntil(() -> !reader.released.isEmpty());
      assertThat(emitted).containsExactly("c", "release");
      assertThat(reader.released).isEqualTo(Map.of(partition, 4L));

      // Offsets are still committed after the reader has been without any partition.
      reader.startReading(reader.released);
      reader.pollUntil(() -> emitted.contains("d"));
      assertThat(reader.snapshotState(2)).containsExactly(new KafkaPartitionSplit(partition, 5));
      // A commit is not retried, and fails while the group's coordinator is starting.
      for (long checkpoint = 3; committed(topic.name(), partition) != 5; checkpoint++) {
        reader.snapshotState(checkpoint);
        reader.notifyCheckpointComplete(checkpoint);
        reader.poll();
      }
    }
  }

  private static long committed(String group, TopicPartition partition) throws Exception {
    OffsetAndMetadata found =
        KafkaBroker.shared()
            .admin()
            .listConsumerGroupOffsets(group)
            .partitionsToOffsetAndMetadata()
            .get()
            .get(partition);
    return found == null ? -1 : found.offset();
  }

  private static <T> T stub(Class<T> type, Map<String, Object> answers) {
    return type.cast(
        Proxy.newProxyInstance(
            type.getClassLoader(),
            new Class<?>[] {type},
            (proxy, method, arguments) -> answers.get(method.getName())));
  }

  private static final class Reader extends KafkaSourceReaderShim<String> {
    private static final SourceReaderContext CONTEXT =
        stub(
            SourceReaderContext.class,
            Map.of(
                "metricGroup",
                UnregisteredMetricsGroup.createSourceReaderMetricGroup(),
                "getConfiguration",
                new Configuration(),
                "getIndexOfSubtask",
                0));

    final Map<TopicPartition, Long> restored = new HashMap<>();
    final Map<TopicPartition, Long> released = new HashMap<>();

    Reader(String group, List<String> emitted) {
      super(
          CONTEXT,
          metrics -> new SplitReader(group, CONTEXT, metrics),
          (message, output) -> emitted.add(new String(message.value(), UTF_8)));
    }

    @SuppressWarnings("unchecked")
    void poll() throws Exception {
      isAvailable().get();
      pollNext(stub(ReaderOutput.class, Map.of()));
    }

    void pollUntil(BooleanSupplier done) throws Exception {
      while (!done.getAsBoolean()) {
        poll();
      }
    }

    @Override
    protected void onRestored(Map<TopicPartition, Long> offsets) {
      restored.putAll(offsets);
    }

    @Override
    protected void onReleased(Map<TopicPartition, Long> offsets) {
      released.putAll(offsets);
    }

    @Override
    protected Map<TopicPartition, Long> snapshotOffsets(
        long checkpointId, Map<TopicPartition, Long> reading) {
      return reading;
    }
  }

  /** Releases its partition at a message that says so. */
  private static final class SplitReader extends KafkaSplitReaderShim {
    SplitReader(String group, SourceReaderContext context, Metrics metrics) {
      super(properties(group), context, metrics);
    }

    private static Properties properties(String group) {
      Properties properties = new Properties();
      properties.put("bootstrap.servers", KafkaBroker.shared().bootstrapServers());
      properties.put("group.id", group);
      properties.put("enable.auto.commit", "false");
      properties.put("max.poll.records", "1");
      properties.put("key.deserializer", ByteArrayDeserializer.class.getName());
      properties.put("value.deserializer", ByteArrayDeserializer.class.getName());
      return properties;
    }

    @Override
    protected void onAssigned(List<TopicPartition> partitions) {
      assertThat(kafka.assignment()).containsExactlyElementsOf(partitions);
    }

    @Override
    public RecordsWithSplitIds<ConsumerRecord<byte[], byte[]>> fetch() {
      RecordsBySplits.Builder<ConsumerRecord<byte[], byte[]>> batch =
          new RecordsBySplits.Builder<>();
      for (ConsumerRecord<byte[], byte[]> message : kafka.poll(Duration.ofMillis(50))) {
        String split = splitId(new TopicPartition(message.topic(), message.partition()));
        batch.add(split, message);
        if (new String(message.value(), UTF_8).equals("release")) {
          kafka.assign(List.of());
          batch.addFinishedSplit(split);
        }
      }
      return batch.build();
    }

    @Override
    public void wakeUp() {}
  }
}
