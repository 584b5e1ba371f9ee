package espelho.source.kafka.reader;

import espelho.connector.kafka.KafkaClusterInspector;
import espelho.connector.kafka.SourceClientFactory;
import espelho.model.KafkaOffset;
import espelho.model.SourceEvent;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Distinguishes an idle partition from an unreadable one, which look the same to a consumer, by
 * periodically asking the leaders for their end offsets. It never blocks.
 */
final class PartitionStallDetector {
  private static final Logger LOG = LoggerFactory.getLogger(PartitionStallDetector.class);

  /** A minute, at the default interval: longer than a healthy transaction stays open. */
  private static final int MAX_OPEN_TRANSACTION_CHECKS = 12;

  /** The offset of an open transaction, which a read_committed consumer cannot pass. */
  private record OpenTransaction(TopicPartition partition, long offset) {}

  private final KafkaClusterInspector cluster;
  private final String servers;
  private final long intervalNanos;
  private @Nullable CompletableFuture<Set<OpenTransaction>> endsRequest;
  private long nextRequestAt = System.nanoTime();
  private Map<OpenTransaction, Integer> checksSeen = Map.of();
  private SourceEvent.@Nullable Health reported;

  PartitionStallDetector(SourceClientFactory clients, KafkaClusterInspector cluster) {
    intervalNanos = clients.discoveryInterval().toNanos();
    servers = clients.settings().bootstrapServers();
    this.cluster = cluster;
  }

  /**
   * Reports a stall on every check but health only when it returns, so that one reader's stall is
   * not masked by the healthy readers.
   */
  Optional<SourceEvent.Health> poll(Collection<TopicPartition> partitions) {
    if (endsRequest == null && System.nanoTime() - nextRequestAt >= 0) {
      // In this order, a message that arrives in between is not taken for an open transaction.
      List<TopicPartition> asked = List.copyOf(partitions);
      endsRequest =
          cluster
              .requestEndOffsets(asked, IsolationLevel.READ_UNCOMMITTED)
              .thenCompose(
                  ends ->
                      cluster
                          .requestEndOffsets(asked, IsolationLevel.READ_COMMITTED)
                          .thenApply(readable -> openTransactions(ends, readable)));
    }
    if (endsRequest == null || !endsRequest.isDone()) {
      return Optional.empty();
    }
    boolean stalled = isStalled(endsRequest);
    endsRequest = null;
    nextRequestAt = System.nanoTime() + intervalNanos;
    SourceEvent.Health before = reported;
    reported = new SourceEvent.Health(stalled, -1);
    if (!stalled && before != null && before.stalled()) {
      LOG.info("Reading from Kafka at {} is no longer stalled.", servers);
    }
    return stalled || !reported.equals(before) ? Optional.of(reported) : Optional.empty();
  }

  private boolean isStalled(CompletableFuture<Set<OpenTransaction>> response) {
    if (response.isCompletedExceptionally()) {
      LOG.warn(
          "Kafka at {} does not answer for every partition, so changes may be waiting there.",
          servers);
      return true;
    }
    Map<OpenTransaction, Integer> before = checksSeen;
    checksSeen =
        response.join().stream()
            .collect(Collectors.toMap(open -> open, open -> before.getOrDefault(open, 0) + 1));
    boolean stalled = false;
    for (Map.Entry<OpenTransaction, Integer> seen : checksSeen.entrySet()) {
      if (seen.getValue() > MAX_OPEN_TRANSACTION_CHECKS) {
        TopicPartition partition = seen.getKey().partition();
        LOG.warn(
            "An open transaction holds up reading at {}. Its producer must end it.",
            new KafkaOffset(partition.topic(), partition.partition(), seen.getKey().offset()));
        stalled = true;
      }
    }
    return stalled;
  }

  private static Set<OpenTransaction> openTransactions(
      Map<TopicPartition, Long> ends, Map<TopicPartition, Long> readable) {
    return readable.entrySet().stream()
        .filter(each -> each.getValue() < ends.getOrDefault(each.getKey(), 0L))
        .map(each -> new OpenTransaction(each.getKey(), each.getValue()))
        .collect(Collectors.toSet());
  }
}
