package espelho.source.kafka;

import espelho.config.KafkaSourceSettings;
import espelho.connector.kafka.KafkaClusterInspector;
import espelho.connector.kafka.PartitionProbe;
import espelho.connector.kafka.SourceClientFactory;
import espelho.connector.kafka.TopicSettings;
import espelho.model.LogPositions;
import espelho.model.TableName;
import espelho.source.SourceBacklog;
import espelho.source.kafka.format.ResumeOffsets;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.TopicConfig;

/** Measures the backlog in the source's topics, for {@code status} and {@code cutover}. */
final class TopicBacklog {
  private TopicBacklog() {}

  static SourceBacklog after(
      LogPositions applied, KafkaSourceSettings settings, List<TableName> tables, Instant now) {
    SourceClientFactory clients = new SourceClientFactory(settings, "espelho-status");
    List<Duration> ages = new ArrayList<>();
    List<Duration> headrooms = new ArrayList<>();
    boolean expired = false;
    try (KafkaClusterInspector cluster = new KafkaClusterInspector(clients);
        PartitionProbe probe = new PartitionProbe(clients)) {
      for (String topic : settings.topics()) {
        List<TopicPartition> partitions =
            KafkaClusterInspector.partitionsOf(cluster.describeAll(List.of(topic)));
        Optional<Duration> retention = retention(cluster.settingsOf(topic));
        retention.ifPresent(headrooms::add);
        Map<TopicPartition, Long> ends = cluster.endOffsets(partitions);
        for (Map.Entry<TopicPartition, Long> beginning :
            cluster.beginningOffsets(partitions).entrySet()) {
          TopicPartition partition = beginning.getKey();
          long next = ResumeOffsets.next(applied, partition, beginning.getValue());
          expired |= next < beginning.getValue();
          if (next < ends.getOrDefault(partition, next)) {
            Instant oldest =
                probe.timeOfFirst(partition, Math.max(next, beginning.getValue())).orElse(null);
            if (oldest != null) {
              Duration age = Duration.between(oldest, now);
              ages.add(age);
              retention.ifPresent(kept -> headrooms.add(kept.minus(age)));
            }
          }
        }
      }
    }
    Map<TableName, Duration> waiting = new HashMap<>();
    ages.stream()
        .max(Comparator.naturalOrder())
        .ifPresent(oldest -> tables.forEach(table -> waiting.put(table, oldest)));
    return new SourceBacklog(
        waiting,
        expired ? Set.copyOf(tables) : Set.of(),
        headrooms.stream().min(Comparator.naturalOrder()),
        Optional.empty(),
        Optional.empty());
  }

  private static Optional<Duration> retention(TopicSettings topic) {
    return topic
        .cleanupPolicy()
        .filter(policy -> policy.contains(TopicConfig.CLEANUP_POLICY_DELETE))
        .flatMap(policy -> topic.number(TopicConfig.RETENTION_MS_CONFIG))
        .filter(millis -> millis >= 0)
        .map(Duration::ofMillis);
  }
}
