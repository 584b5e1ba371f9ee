package espelho.source.kafka.reader;

import espelho.connector.kafka.SourceClientFactory;
import espelho.flink.compat.KafkaSourceReaderShim;
import espelho.model.KafkaOffset;
import espelho.model.SourceEvent;
import espelho.source.kafka.format.MessageFormat;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import org.apache.flink.api.connector.source.SourceOutput;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.metrics.Counter;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;

/**
 * Reads the partitions that the enumerator assigns, and turns their messages into events. Its state
 * also keeps the offsets of every partition that it had before, even of topics that are not listed.
 */
final class TopicReader extends KafkaSourceReaderShim<SourceEvent> {
  private final MessageFormat format;
  private final FetcherRequests requests;
  private final Map<TopicPartition, Long> retained = new HashMap<>();

  /** Released since the last barrier. */
  private final Map<TopicPartition, Long> released = new HashMap<>();

  /**
   * Partitions released before each pending checkpoint. Only its completion orders this reader's
   * messages before those of the partition's next reader.
   */
  private final NavigableMap<Long, Map<TopicPartition, Long>> awaitingCheckpoint = new TreeMap<>();

  private TopicReader(
      SourceReaderContext context,
      SourceClientFactory clients,
      MessageFormat format,
      FetcherRequests requests) {
    super(
        context,
        metrics -> PartitionFetcher.open(context, metrics, clients, requests),
        new Emitter(format, context.metricGroup().counter("skippedMessages")));
    this.format = format;
    this.requests = requests;
  }

  static TopicReader create(TopicSource source, SourceReaderContext context) {
    SourceClientFactory clients = source.clients();
    MessageFormat format = source.formats().open(new BrokerTopicLookup(clients));
    return new TopicReader(context, clients, format, new FetcherRequests());
  }

  @Override
  protected void onRestored(Map<TopicPartition, Long> offsets) {
    offsets.forEach((partition, offset) -> retained.merge(partition, offset, Math::max));
  }

  @Override
  public void start() {
    context.sendSourceEventToCoordinator(new PartitionHandover.Released(Map.copyOf(retained)));
  }

  @Override
  public void handleSourceEvents(org.apache.flink.api.connector.source.SourceEvent event) {
    if (event instanceof PartitionHandover.Assigned assigned) {
      format.partitionsAssigned();
      requests.add(assigned);
      startReading(assigned.offsets());
    } else if (event instanceof PartitionHandover.Recalled recalled) {
      requests.add(recalled);
    }
  }

  @Override
  protected void onReleased(Map<TopicPartition, Long> offsets) {
    released.putAll(offsets);
    retained.putAll(released);
  }

  @Override
  protected Map<TopicPartition, Long> snapshotOffsets(
      long checkpointId, Map<TopicPartition, Long> reading) {
    if (!released.isEmpty()) {
      awaitingCheckpoint.put(checkpointId, Map.copyOf(released));
      released.clear();
    }
    Map<TopicPartition, Long> offsets = new HashMap<>(retained);
    reading.forEach((partition, offset) -> offsets.merge(partition, offset, Math::max));
    return offsets;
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

  private record Emitter(MessageFormat format, Counter skipped)
      implements BiConsumer<ConsumerRecord<byte[], byte[]>, SourceOutput<SourceEvent>> {
    @Override
    public void accept(ConsumerRecord<byte[], byte[]> message, SourceOutput<SourceEvent> output) {
      if (message instanceof FetcherEventRecord eventRecord) {
        output.collect(eventRecord.event());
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
    }
  }
}
