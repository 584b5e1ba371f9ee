package espelho.source.kafka.reader;

import espelho.connector.kafka.ClientProperties;
import espelho.connector.kafka.ClusterInspector;
import espelho.model.KafkaOffset;
import espelho.model.SourceEvent;
import espelho.source.kafka.format.MessageFormat;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.apache.flink.api.connector.source.SourceOutput;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.base.source.reader.RecordEmitter;
import org.apache.flink.connector.base.source.reader.RecordsWithSplitIds;
import org.apache.flink.connector.base.source.reader.synchronization.FutureCompletingBlockingQueue;
import org.apache.flink.connector.kafka.source.metrics.KafkaSourceReaderMetrics;
import org.apache.flink.connector.kafka.source.reader.KafkaSourceReader;
import org.apache.flink.connector.kafka.source.reader.fetcher.KafkaSourceFetcherManager;
import org.apache.flink.connector.kafka.source.split.KafkaPartitionSplit;
import org.apache.flink.connector.kafka.source.split.KafkaPartitionSplitState;
import org.apache.flink.metrics.Counter;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;

/**
 * The connector's reader, which reads only what the enumerator hands it. It keeps the offsets of
 * every other partition that it has had, including those of topics that are not listed for now.
 */
final class TopicReader extends KafkaSourceReader<SourceEvent> {
  private final MessageFormat format;
  private final FetcherRequests orders;
  private final Map<TopicPartition, Long> kept = new HashMap<>();

  /** Released since the last barrier. */
  private final Map<TopicPartition, Long> released = new HashMap<>();

  /**
   * Released before a checkpoint's barrier. Only its completion puts this reader's messages ahead
   * of all that another one reads next.
   */
  private final NavigableMap<Long, Map<TopicPartition, Long>> awaitingCheckpoint = new TreeMap<>();

  private TopicReader(
      FutureCompletingBlockingQueue<RecordsWithSplitIds<ConsumerRecord<byte[], byte[]>>> queue,
      KafkaSourceFetcherManager fetchers,
      Emitter emitter,
      SourceReaderContext context,
      KafkaSourceReaderMetrics metrics,
      FetcherRequests orders) {
    super(queue, fetchers, emitter, new Configuration(), context, metrics);
    this.orders = orders;
    format = emitter.format();
  }

  static TopicReader create(TopicSource source, SourceReaderContext context) {
    var queue =
        new FutureCompletingBlockingQueue<RecordsWithSplitIds<ConsumerRecord<byte[], byte[]>>>();
    var metrics = new PartitionFetcher.Metrics(context.metricGroup());
    ClientProperties clients = source.clients();
    FetcherRequests orders = new FetcherRequests();
    var fetchers =
        new KafkaSourceFetcherManager(
            queue, () -> PartitionFetcher.open(context, metrics, clients, orders), finished -> {}) {
          /** The connector commits offsets through its first fetcher, so that one must stay. */
          @Override
          public boolean maybeShutdownFinishedFetchers() {
            return false;
          }
        };
    Emitter emitter =
        new Emitter(
            source.formats().open(topic -> partitionCount(clients, topic)),
            context.metricGroup().counter("skippedMessages"));
    return new TopicReader(queue, fetchers, emitter, context, metrics, orders);
  }

  /** Takes restored state. The enumerator assigns by {@link PartitionHandover}. */
  @Override
  public void addSplits(List<KafkaPartitionSplit> splits) {
    keepHighest(splits, kept);
  }

  @Override
  public void start() {
    context.sendSourceEventToCoordinator(new PartitionHandover.Released(Map.copyOf(kept)));
  }

  @Override
  public void handleSourceEvents(org.apache.flink.api.connector.source.SourceEvent event) {
    if (event instanceof PartitionHandover.Assigned assigned) {
      orders.add(assigned);
      super.addSplits(splitsAt(assigned.offsets()));
    } else if (event instanceof PartitionHandover.Recalled recalled) {
      orders.add(recalled);
    }
  }

  @Override
  protected void onSplitFinished(Map<String, KafkaPartitionSplitState> splits) {
    splits
        .values()
        .forEach(split -> released.put(split.getTopicPartition(), split.getCurrentOffset()));
    kept.putAll(released);
  }

  @Override
  public List<KafkaPartitionSplit> snapshotState(long checkpointId) {
    if (!released.isEmpty()) {
      awaitingCheckpoint.put(checkpointId, Map.copyOf(released));
      released.clear();
    }
    Map<TopicPartition, Long> offsets = new HashMap<>(kept);
    keepHighest(super.snapshotState(checkpointId), offsets);
    return splitsAt(offsets);
  }

  @Override
  public void notifyCheckpointComplete(long checkpointId) throws Exception {
    Collection<Map<TopicPartition, Long>> covered =
        awaitingCheckpoint.headMap(checkpointId, true).values();
    covered.forEach(
        offsets -> context.sendSourceEventToCoordinator(new PartitionHandover.Released(offsets)));
    covered.clear();
    super.notifyCheckpointComplete(checkpointId);
  }

  @Override
  public void close() throws Exception {
    format.close();
    super.close();
  }

  private static void keepHighest(
      List<KafkaPartitionSplit> splits, Map<TopicPartition, Long> offsets) {
    splits.forEach(
        split -> offsets.merge(split.getTopicPartition(), split.getStartingOffset(), Math::max));
  }

  private static List<KafkaPartitionSplit> splitsAt(Map<TopicPartition, Long> offsets) {
    return offsets.entrySet().stream()
        .map(each -> new KafkaPartitionSplit(each.getKey(), each.getValue()))
        .toList();
  }

  private static int partitionCount(ClientProperties clients, String topic) {
    try (ClusterInspector cluster = new ClusterInspector(clients)) {
      return ClusterInspector.partitionsOf(cluster.describeAll(List.of(topic))).size();
    }
  }

  private record Emitter(MessageFormat format, Counter skipped)
      implements RecordEmitter<
          ConsumerRecord<byte[], byte[]>, SourceEvent, KafkaPartitionSplitState> {
    @Override
    public void emitRecord(
        ConsumerRecord<byte[], byte[]> message,
        SourceOutput<SourceEvent> output,
        KafkaPartitionSplitState split) {
      if (message instanceof FetcherEventRecord notice) {
        output.collect(notice.event());
      } else {
        KafkaOffset position =
            new KafkaOffset(message.topic(), message.partition(), message.offset());
        List<SourceEvent> events = format.read(message, position);
        for (int index = 0; index < events.size(); index++) {
          output.collect(events.get(index));
        }
        if (events.isEmpty()) {
          skipped.inc();
          output.collect(new SourceEvent.Progress(position));
        }
      }
      split.setCurrentOffset(Math.max(split.getCurrentOffset(), message.offset() + 1));
    }
  }
}
