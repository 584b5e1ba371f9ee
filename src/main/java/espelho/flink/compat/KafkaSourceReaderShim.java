package espelho.flink.compat;

import espelho.flink.compat.KafkaSplitReaderShim.Metrics;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.apache.flink.api.connector.source.SourceOutput;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.base.source.reader.RecordsWithSplitIds;
import org.apache.flink.connector.base.source.reader.synchronization.FutureCompletingBlockingQueue;
import org.apache.flink.connector.kafka.source.reader.KafkaSourceReader;
import org.apache.flink.connector.kafka.source.reader.fetcher.KafkaSourceFetcherManager;
import org.apache.flink.connector.kafka.source.split.KafkaPartitionSplit;
import org.apache.flink.connector.kafka.source.split.KafkaPartitionSplitState;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;

/**
 * The Kafka connector's internal source reader, with its splits presented as each partition's next
 * offset. Restored partitions are not read until the subclass asks for them.
 */
public abstract class KafkaSourceReaderShim<T> extends KafkaSourceReader<T> {

  protected KafkaSourceReaderShim(
      SourceReaderContext context,
      Function<Metrics, KafkaSplitReaderShim> splitReaders,
      BiConsumer<ConsumerRecord<byte[], byte[]>, SourceOutput<T>> emitter) {
    this(
        context,
        splitReaders,
        emitter,
        new FutureCompletingBlockingQueue<>(),
        new Metrics(context.metricGroup()));
  }

  private KafkaSourceReaderShim(
      SourceReaderContext context,
      Function<Metrics, KafkaSplitReaderShim> splitReaders,
      BiConsumer<ConsumerRecord<byte[], byte[]>, SourceOutput<T>> emitter,
      FutureCompletingBlockingQueue<RecordsWithSplitIds<ConsumerRecord<byte[], byte[]>>> queue,
      Metrics metrics) {
    super(
        queue,
        new KafkaSourceFetcherManager(queue, () -> splitReaders.apply(metrics), finished -> {}) {
          /** The connector commits offsets through its first fetcher, so that one must stay. */
          @Override
          public boolean maybeShutdownFinishedFetchers() {
            return false;
          }
        },
        (message, output, split) -> {
          emitter.accept(message, output);
          split.setCurrentOffset(Math.max(split.getCurrentOffset(), message.offset() + 1));
        },
        new Configuration(),
        context,
        metrics);
  }

  /** Receives the restored offsets: for each partition, the highest of those in the state. */
  protected abstract void onRestored(Map<TopicPartition, Long> offsets);

  /** Receives the offsets of partitions that the split reader has finished with. */
  protected abstract void onReleased(Map<TopicPartition, Long> offsets);

  /** Returns the offsets to checkpoint, given those of the partitions being read. */
  protected abstract Map<TopicPartition, Long> snapshotOffsets(
      long checkpointId, Map<TopicPartition, Long> reading);

  protected final void startReading(Map<TopicPartition, Long> offsets) {
    super.addSplits(splitsAt(offsets));
  }

  @Override
  public final void addSplits(List<KafkaPartitionSplit> splits) {
    onRestored(offsetsOf(splits));
  }

  @Override
  protected final void onSplitFinished(Map<String, KafkaPartitionSplitState> splits) {
    Map<TopicPartition, Long> offsets = new HashMap<>();
    splits
        .values()
        .forEach(split -> offsets.put(split.getTopicPartition(), split.getCurrentOffset()));
    onReleased(offsets);
  }

  @Override
  public final List<KafkaPartitionSplit> snapshotState(long checkpointId) {
    return splitsAt(snapshotOffsets(checkpointId, offsetsOf(super.snapshotState(checkpointId))));
  }

  private static Map<TopicPartition, Long> offsetsOf(List<KafkaPartitionSplit> splits) {
    return splits.stream()
        .collect(
            Collectors.toMap(
                KafkaPartitionSplit::getTopicPartition,
                KafkaPartitionSplit::getStartingOffset,
                Math::max));
  }

  private static List<KafkaPartitionSplit> splitsAt(Map<TopicPartition, Long> offsets) {
    return offsets.entrySet().stream()
        .map(each -> new KafkaPartitionSplit(each.getKey(), each.getValue()))
        .toList();
  }
}
