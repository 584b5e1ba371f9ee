package espelho.source.kafka.reader;

import espelho.connector.kafka.ClientProperties;
import espelho.connector.kafka.ClusterInspector;
import espelho.connector.kafka.PollSizeLimit;
import espelho.model.KafkaOffset;
import espelho.model.SourceEvent;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.connector.base.source.reader.RecordsWithSplitIds;
import org.apache.flink.connector.base.source.reader.splitreader.SplitsChange;
import org.apache.flink.connector.kafka.source.metrics.KafkaSourceReaderMetrics;
import org.apache.flink.connector.kafka.source.reader.KafkaPartitionSplitReader;
import org.apache.flink.connector.kafka.source.split.KafkaPartitionSplit;
import org.apache.flink.metrics.groups.SourceReaderMetricGroup;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.consumer.OffsetCommitCallback;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.GroupAuthorizationException;
import org.apache.kafka.common.errors.TimeoutException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The connector's split reader, with a fetch that also reports stalls, and progress past offsets
 * that hold no message. Without that, state would point at the marker that ends a quiet topic's
 * last transaction, and the marker's expiry would look like a loss. It also merges and releases
 * partitions as its reader is told to.
 */
final class PartitionFetcher extends KafkaPartitionSplitReader {
  private static final Logger LOG = LoggerFactory.getLogger(PartitionFetcher.class);
  private static final Duration POLL = Duration.ofMillis(100);

  /** Each partition of a merge may have a fetch and a poll waiting, so they share these. */
  private static final long MERGE_FETCH_BYTES = 64 << 20;

  private static final long MERGE_POLL_BYTES = 16 << 20;
  private static final long LEAST_SHARE_BYTES = 256 << 10;

  /** The connector keeps its consumer private, and shows it to its metrics alone. */
  static final class Metrics extends KafkaSourceReaderMetrics {
    private @Nullable KafkaConsumer<?, ?> consumer;

    Metrics(SourceReaderMetricGroup group) {
      super(group);
    }

    @Override
    public void registerNumBytesIn(KafkaConsumer<?, ?> made) {
      super.registerNumBytesIn(made);
      consumer = made;
    }
  }

  private final KafkaConsumer<byte[], byte[]> kafka;
  private final Metrics metrics;
  private final ClientProperties clients;
  private final StallDetector watch;
  private final Map<TopicPartition, Long> nextOffsets = new HashMap<>();
  private final FetcherRequests orders;
  private final PollSizeLimit limit;
  private final ClusterInspector cluster;
  private final FetchedRecords.InFlight inFlight = new FetchedRecords.InFlight();
  private final Map<String, TimestampMerge> merges = new HashMap<>();
  private Set<TopicPartition> paused = Set.of();
  private boolean groupDenied;

  @SuppressWarnings("unchecked")
  private PartitionFetcher(
      Properties properties,
      PollSizeLimit limit,
      SourceReaderContext context,
      Metrics metrics,
      ClientProperties clients,
      FetcherRequests orders) {
    super(limit.applyTo(properties), context, metrics);
    kafka = (KafkaConsumer<byte[], byte[]>) Objects.requireNonNull(metrics.consumer);
    this.limit = limit;
    this.metrics = metrics;
    this.clients = clients;
    this.orders = orders;
    cluster = new ClusterInspector(clients);
    watch = new StallDetector(clients, cluster);
  }

  static PartitionFetcher open(
      SourceReaderContext context,
      Metrics metrics,
      ClientProperties clients,
      FetcherRequests orders) {
    return clients.open(
        properties -> {
          if (!clients.settings().properties().containsKey(ClientProperties.PARTITION_FETCH)) {
            long usual = Long.parseLong(properties.getProperty(ClientProperties.PARTITION_FETCH));
            long share = share(MERGE_FETCH_BYTES, orders.partitionsToMerge());
            properties.put(
                ClientProperties.PARTITION_FETCH, String.valueOf(Math.min(usual, share)));
          }
          return new PartitionFetcher(
              properties, new PollSizeLimit(), context, metrics, clients, orders);
        });
  }

  @Override
  public void handleSplitsChanges(SplitsChange<KafkaPartitionSplit> change) {
    super.handleSplitsChanges(change);
    // From 0, so that the first fetch reports all before the starting offset as passed.
    change.splits().forEach(split -> nextOffsets.put(split.getTopicPartition(), 0L));
    for (PartitionHandover.Merge terms : orders.takeMerges(nextOffsets.keySet())) {
      merges.put(
          terms.partitions().get(0).topic(),
          new TimestampMerge(
              terms, () -> cluster.askForEnds(terms.partitions(), IsolationLevel.READ_COMMITTED)));
    }
  }

  @Override
  public RecordsWithSplitIds<ConsumerRecord<byte[], byte[]>> fetch() {
    FetchedRecords fetched = new FetchedRecords(inFlight);
    try {
      if (inFlight.awaitRoom(POLL)) {
        poll(fetched);
      }
      watch
          .poll(nextOffsets.keySet())
          .ifPresent(
              health -> {
                TopicPartition any = nextOffsets.keySet().iterator().next();
                fetched.add(
                    any,
                    List.of(
                        new FetcherEventRecord(any, FetcherEventRecord.NOTHING_PASSED, health)));
              });
      release(fetched);
      pauseForMerges();
    } catch (KafkaException e) {
      throw clients.brokers().explain(e);
    }
    metrics.updateNumBytesInCounter();
    return fetched.seal();
  }

  private void poll(FetchedRecords fetched) {
    int merging = merges.values().stream().mapToInt(merge -> merge.partitions().size()).sum();
    ConsumerRecords<byte[], byte[]> polled =
        limit.poll(kafka, POLL, Math.min(PollSizeLimit.BYTES, share(MERGE_POLL_BYTES, merging)));
    // A merge counts its messages again as it passes them on, which errs on the safe side.
    fetched.addBytes(limit.polledBytes());
    for (Map.Entry<TopicPartition, Long> next : nextOffsets.entrySet()) {
      TopicPartition partition = next.getKey();
      List<ConsumerRecord<byte[], byte[]>> messages = advance(next, polled.records(partition));
      TimestampMerge merge = merges.get(partition.topic());
      if (merge == null) {
        fetched.add(partition, messages);
      } else {
        merge.add(partition, messages);
      }
    }
    merges.values().forEach(merge -> merge.drainTo(fetched));
  }

  /** What a merge still holds of a released partition is dropped; its next reader fetches it. */
  private void release(FetchedRecords fetched) {
    Set<TopicPartition> leaving = orders.takeRecalled(nextOffsets.keySet());
    leaving.forEach(partition -> merges.remove(partition.topic()));
    for (Iterator<TimestampMerge> all = merges.values().iterator(); all.hasNext(); ) {
      TimestampMerge merge = all.next();
      if (merge.isOver()) {
        leaving.addAll(merge.finish(fetched));
        all.remove();
      }
    }
    if (!leaving.isEmpty()) {
      nextOffsets.keySet().removeAll(leaving);
      kafka.assign(nextOffsets.keySet());
      leaving.forEach(metrics::removeRecordsLagMetric);
      leaving.forEach(fetched::release);
    }
  }

  private void pauseForMerges() {
    Set<TopicPartition> wanted = new HashSet<>();
    merges.values().forEach(merge -> wanted.addAll(merge.toPause()));
    if (!wanted.equals(paused)) {
      kafka.resume(kafka.paused());
      kafka.pause(wanted);
      paused = wanted;
    }
  }

  private static long share(long bytes, int partitions) {
    return Math.max(LEAST_SHARE_BYTES, bytes / Math.max(1, partitions));
  }

  /**
   * A poll is short. Waking the consumer could instead strike between a poll and its bookkeeping.
   */
  @Override
  public void wakeUp() {}

  /** The group's offsets serve outside monitoring only, so the job can do without the grant. */
  @Override
  public void notifyCheckpointComplete(
      Map<TopicPartition, OffsetAndMetadata> offsets, OffsetCommitCallback callback) {
    if (groupDenied) {
      callback.onComplete(Map.of(), null);
      return;
    }
    try {
      super.notifyCheckpointComplete(
          offsets,
          (committed, failure) -> {
            if (Stream.<Throwable>iterate(failure, Objects::nonNull, Throwable::getCause)
                .anyMatch(GroupAuthorizationException.class::isInstance)) {
              stopCommitting();
            } else {
              callback.onComplete(committed, failure);
            }
          });
    } catch (GroupAuthorizationException e) {
      // Once the broker's answer is in, the client throws it instead of calling back.
      stopCommitting();
    }
  }

  private void stopCommitting() {
    if (!groupDenied) {
      groupDenied = true;
      LOG.warn(
          "Kafka's tools will not show this job's lag. Grant READ on group {} for that.",
          clients.groupId());
    }
  }

  /** Closes at once: waiting for a dead broker would only hold up a restart. */
  @Override
  public void close() {
    try (cluster) {
      kafka.close(POLL);
    }
  }

  private List<ConsumerRecord<byte[], byte[]>> advance(
      Map.Entry<TopicPartition, Long> next, List<ConsumerRecord<byte[], byte[]>> messages) {
    TopicPartition partition = next.getKey();
    if (!messages.isEmpty()) {
      long last = messages.get(messages.size() - 1).offset();
      next.setValue(last + 1);
      metrics.recordCurrentOffset(partition, last);
      metrics.maybeAddRecordsLagMetric(kafka, partition);
    }
    long position = positionOr(partition, next.getValue());
    if (position <= next.getValue()) {
      return messages;
    }
    next.setValue(position);
    KafkaOffset passed = new KafkaOffset(partition.topic(), partition.partition(), position - 1);
    return followedBy(
        messages,
        new FetcherEventRecord(partition, passed.offset(), new SourceEvent.Progress(passed)));
  }

  private long positionOr(TopicPartition partition, long known) {
    try {
      return kafka.position(partition, Duration.ZERO);
    } catch (TimeoutException e) {
      // The consumer is confirming its position with a new leader.
      return known;
    }
  }

  private static List<ConsumerRecord<byte[], byte[]>> followedBy(
      List<ConsumerRecord<byte[], byte[]>> messages, FetcherEventRecord notice) {
    List<ConsumerRecord<byte[], byte[]>> all = new ArrayList<>(messages.size() + 1);
    all.addAll(messages);
    all.add(notice);
    return all;
  }
}
