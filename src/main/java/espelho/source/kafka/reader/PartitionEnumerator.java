package espelho.source.kafka.reader;

import static java.util.Objects.requireNonNull;

import espelho.connector.kafka.KafkaClusterInspector;
import espelho.connector.kafka.KafkaErrors;
import espelho.flink.compat.RestartSuppression;
import espelho.model.EspelhoException;
import espelho.source.kafka.reader.PartitionHandover.Assigned;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Assigns partitions to readers, and stops the job if a topic is deleted or recreated.
 *
 * <p>A partition that has not been read yet may be new, and have taken over keys from the others.
 * Its whole topic then goes to one reader for a {@link PartitionOrderMerger}, and is redistributed
 * once that reader releases it.
 */
final class PartitionEnumerator<SplitT extends SourceSplit>
    implements SplitEnumerator<SplitT, TopicIdentity> {
  private static final Logger LOG = LoggerFactory.getLogger(PartitionEnumerator.class);

  private final TopicSource source;
  private final SplitEnumeratorContext<SplitT> context;
  private final Set<Integer> reported = new HashSet<>();
  private final Map<TopicPartition, Long> offsets = new HashMap<>();
  private final Map<TopicPartition, Integer> readers = new HashMap<>();
  private final Set<TopicPartition> announced = new HashSet<>();
  private TopicIdentity knownTopics;
  private List<TopicPartition> discovered = List.of();
  private volatile @Nullable KafkaClusterInspector cluster;

  PartitionEnumerator(
      TopicSource source, SplitEnumeratorContext<SplitT> context, TopicIdentity restored) {
    this.source = source;
    this.context = context;
    knownTopics = restored;
  }

  @Override
  public void start() {
    Duration interval;
    try {
      interval = source.clients().discoveryInterval();
      cluster = new KafkaClusterInspector(source.clients());
    } catch (EspelhoException e) {
      throw RestartSuppression.classify(e);
    }
    context.callAsync(
        () -> requireNonNull(cluster).describeAll(source.topics()),
        this::onDiscovery,
        0,
        interval.toMillis());
  }

  @Override
  public void addReader(int subtask) {
    assign();
  }

  /**
   * The job is one failover region, so all readers are restored together and report their offsets
   * again.
   */
  @Override
  public void addSplitsBack(List<SplitT> splits, int subtask) {
    reported.clear();
    offsets.clear();
    readers.clear();
    announced.clear();
  }

  @Override
  public void handleSourceEvent(int subtask, SourceEvent event) {
    if (event instanceof PartitionHandover.Released released) {
      reported.add(subtask);
      released.offsets().forEach((each, offset) -> offsets.merge(each, offset, Math::max));
      readers.keySet().removeAll(released.offsets().keySet());
      assign();
    }
  }

  @Override
  public void handleSplitRequest(int subtask, @Nullable String host) {
    assign();
  }

  @Override
  public TopicIdentity snapshotState(long checkpointId) {
    return knownTopics;
  }

  @Override
  public void close() {
    KafkaClusterInspector open = cluster;
    if (open != null) {
      open.close();
    }
  }

  private void onDiscovery(List<TopicDescription> topics, @Nullable Throwable failure) {
    if (failure != null) {
      EspelhoException explained =
          EspelhoException.findIn(failure)
              .orElseGet(() -> source.clients().brokers().explain(failure));
      // Once the readers have their partitions, they report outages and wait them out.
      if (explained.isTransient() && !discovered.isEmpty()) {
        LOG.warn(
            "Could not look for new partitions, and will try again. {}", explained.getMessage());
        return;
      }
      throw RestartSuppression.classify(explained);
    }
    for (TopicDescription topic : topics) {
      if (knownTopics.wasReplacedBy(topic) || source.identity().wasReplacedBy(topic)) {
        throw RestartSuppression.classify(KafkaErrors.recreated(topic.name()));
      }
      knownTopics = knownTopics.with(topic, Map.of());
      long before = discovered.stream().filter(each -> each.topic().equals(topic.name())).count();
      if (before > 0 && before < topic.partitions().size()) {
        LOG.info(
            "Topic {} has grown from {} to {} partitions.",
            topic.name(),
            before,
            topic.partitions().size());
      }
    }
    discovered = KafkaClusterInspector.partitionsOf(topics);
    assign();
  }

  private void assign() {
    int parallelism = context.currentParallelism();
    if (reported.size() < parallelism || context.registeredReaders().size() < parallelism) {
      return;
    }
    Map<TopicPartition, Integer> defaultReaders = new HashMap<>();
    discovered.forEach(
        partition -> defaultReaders.put(partition, defaultReaders.size() % parallelism));
    Map<Integer, Assigned> assignments = new HashMap<>();
    for (List<TopicPartition> topic :
        discovered.stream().collect(Collectors.groupingBy(TopicPartition::topic)).values()) {
      List<TopicPartition> free =
          topic.stream().filter(each -> !readers.containsKey(each)).toList();
      Set<TopicPartition> unread = free.stream().filter(this::isUnread).collect(Collectors.toSet());
      announce(free);
      if (topic.size() == 1 || unread.isEmpty()) {
        free.forEach(each -> assignTo(each, requireNonNull(defaultReaders.get(each)), assignments));
      } else if (free.size() < topic.size()) {
        recall(topic);
      } else {
        Integer reader = requireNonNull(defaultReaders.get(topic.get(0)));
        Set<TopicPartition> kept =
            topic.stream()
                .filter(each -> reader.equals(defaultReaders.get(each)))
                .collect(Collectors.toSet());
        LOG.info(
            "Reader {} merges the partitions of topic {} by timestamp, as {} of {} are unread.",
            reader,
            topic.get(0).topic(),
            unread.size(),
            topic.size());
        topic.forEach(each -> assignTo(each, reader, assignments));
        requireNonNull(assignments.get(reader))
            .merges()
            .add(new PartitionHandover.Merge(topic, unread, kept));
      }
    }
    assignments.forEach(context::sendEventToSourceReader);
  }

  /** Logs where these partitions of one topic are read from, but not when they change readers. */
  private void announce(List<TopicPartition> partitions) {
    List<TopicPartition> fresh =
        partitions.stream().filter(each -> !announced.contains(each)).toList();
    if (announced.addAll(fresh)) {
      Map<Integer, Long> starts = new TreeMap<>();
      fresh.forEach(each -> starts.put(each.partition(), offsetOf(each)));
      LOG.info(
          "Reading topic {} {}. Offsets by partition: {}.",
          fresh.get(0).topic(),
          fresh.stream().anyMatch(offsets::containsKey) ? "resumes from Flink's state" : "starts",
          starts);
    }
  }

  private void assignTo(TopicPartition partition, int reader, Map<Integer, Assigned> assignments) {
    readers.put(partition, reader);
    Assigned assigned =
        assignments.computeIfAbsent(
            reader, first -> new Assigned(new HashMap<>(), new ArrayList<>()));
    assigned.offsets().put(partition, offsetOf(partition));
  }

  private void recall(List<TopicPartition> topic) {
    topic.stream()
        .filter(readers::containsKey)
        .collect(Collectors.groupingBy(readers::get, Collectors.toSet()))
        .forEach(
            (reader, held) ->
                context.sendEventToSourceReader(reader, new PartitionHandover.Recalled(held)));
  }

  private boolean isUnread(TopicPartition partition) {
    return offsetOf(partition) <= source.identity().startOf(partition);
  }

  private long offsetOf(TopicPartition partition) {
    return offsets.getOrDefault(partition, source.identity().startOf(partition));
  }
}
