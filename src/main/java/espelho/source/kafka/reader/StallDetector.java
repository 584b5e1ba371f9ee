package espelho.source.kafka.reader;

import espelho.connector.kafka.ClientProperties;
import espelho.connector.kafka.ClusterInspector;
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
final class StallDetector {
  private static final Logger LOG = LoggerFactory.getLogger(StallDetector.class);

  /** A minute, at the default interval: longer than a healthy transaction stays open. */
  private static final int ROUNDS_FOR_A_TRANSACTION = 12;

  /** The offset of an open transaction, which a read_committed consumer cannot pass. */
  private record Barrier(TopicPartition partition, long offset) {}

  private final ClusterInspector cluster;
  private final String servers;
  private final long intervalNanos;
  private @Nullable CompletableFuture<Set<Barrier>> question;
  private long nextQuestionAt = System.nanoTime();
  private Map<Barrier, Integer> roundsSeen = Map.of();
  private boolean reportedWell;

  StallDetector(ClientProperties clients, ClusterInspector cluster) {
    intervalNanos = clients.watchInterval().toNanos();
    servers = clients.settings().bootstrapServers();
    this.cluster = cluster;
  }

  /**
   * Reports a stall on every check but health only when it returns, so that one reader's stall is
   * not masked by the healthy readers.
   */
  Optional<SourceEvent.Health> poll(Collection<TopicPartition> partitions) {
    if (question == null && System.nanoTime() - nextQuestionAt >= 0) {
      // Ask in this order, so that a message arriving in between is not mistaken for an open
      // transaction.
      List<TopicPartition> asked = List.copyOf(partitions);
      question =
          cluster
              .askForEnds(asked, IsolationLevel.READ_UNCOMMITTED)
              .thenCompose(
                  ends ->
                      cluster
                          .askForEnds(asked, IsolationLevel.READ_COMMITTED)
                          .thenApply(readable -> barriers(ends, readable)));
    }
    if (question == null || !question.isDone()) {
      return Optional.empty();
    }
    boolean stalled = isStalled(question);
    question = null;
    nextQuestionAt = System.nanoTime() + intervalNanos;
    boolean news = stalled || !reportedWell;
    reportedWell = !stalled;
    return news ? Optional.of(new SourceEvent.Health(stalled, -1)) : Optional.empty();
  }

  private boolean isStalled(CompletableFuture<Set<Barrier>> answer) {
    if (answer.isCompletedExceptionally()) {
      LOG.warn(
          "Kafka at {} does not answer for every partition, so changes may be waiting there.",
          servers);
      return true;
    }
    Map<Barrier, Integer> before = roundsSeen;
    roundsSeen =
        answer.join().stream()
            .collect(
                Collectors.toMap(
                    barrier -> barrier, barrier -> before.getOrDefault(barrier, 0) + 1));
    boolean stalled = false;
    for (Map.Entry<Barrier, Integer> seen : roundsSeen.entrySet()) {
      if (seen.getValue() > ROUNDS_FOR_A_TRANSACTION) {
        TopicPartition partition = seen.getKey().partition();
        LOG.warn(
            "An open transaction holds up reading at {}. Its producer must end it.",
            new KafkaOffset(partition.topic(), partition.partition(), seen.getKey().offset()));
        stalled = true;
      }
    }
    return stalled;
  }

  private static Set<Barrier> barriers(
      Map<TopicPartition, Long> ends, Map<TopicPartition, Long> readable) {
    return readable.entrySet().stream()
        .filter(each -> each.getValue() < ends.getOrDefault(each.getKey(), 0L))
        .map(each -> new Barrier(each.getKey(), each.getValue()))
        .collect(Collectors.toSet());
  }
}
