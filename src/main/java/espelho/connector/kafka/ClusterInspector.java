package espelho.connector.kafka;

import espelho.model.EspelhoException;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.DescribeTopicsOptions;
import org.apache.kafka.clients.admin.ListOffsetsOptions;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;

/**
 * Looks up topics, their settings and their offsets with the admin client. Every failure is an
 * {@link EspelhoException}.
 */
public final class ClusterInspector implements AutoCloseable {
  private final KafkaConnection brokers;
  private final Admin admin;

  public ClusterInspector(ClientProperties clients) {
    brokers = clients.brokers();
    admin = clients.admin();
  }

  public static List<TopicPartition> partitionsOf(Collection<TopicDescription> topics) {
    return topics.stream()
        .flatMap(
            topic ->
                topic.partitions().stream()
                    .map(each -> new TopicPartition(topic.name(), each.partition())))
        .toList();
  }

  /** The topics that the user may see. */
  public Set<String> topicNames() {
    return waitFor(admin.listTopics().names());
  }

  /** Empty if there is no such topic. */
  public Optional<TopicDescription> describe(String topic) {
    return awaitDescription(topic, requestDescriptions(List.of(topic)));
  }

  /** For topics that are known to have existed: throws if one has been deleted. */
  public List<TopicDescription> describeAll(List<String> topics) {
    Map<String, KafkaFuture<TopicDescription>> responses = requestDescriptions(topics);
    return topics.stream()
        .map(topic -> awaitDescription(topic, responses).orElseThrow(() -> deleted(topic)))
        .toList();
  }

  /**
   * A topic's settings. Empty if the user lacks DESCRIBE_CONFIGS, which reading does not require.
   */
  public Map<String, String> configOf(String topic) {
    ConfigResource resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
    try {
      return get(
              Objects.requireNonNull(
                  admin.describeConfigs(List.of(resource)).values().get(resource)))
          .entries()
          .stream()
          .filter(entry -> entry.value() != null)
          .collect(Collectors.toMap(ConfigEntry::name, ConfigEntry::value));
    } catch (ExecutionException e) {
      if (e.getCause() instanceof TopicAuthorizationException) {
        return Map.of();
      }
      throw explain(e);
    }
  }

  public Map<TopicPartition, Long> beginningOffsets(Collection<TopicPartition> partitions) {
    return waitFor(offsets(partitions, OffsetSpec.earliest(), IsolationLevel.READ_UNCOMMITTED));
  }

  public Map<TopicPartition, Long> endOffsets(Collection<TopicPartition> partitions) {
    return waitFor(requestEndOffsets(partitions, IsolationLevel.READ_UNCOMMITTED));
  }

  public CompletableFuture<Map<TopicPartition, Long>> requestEndOffsets(
      Collection<TopicPartition> partitions, IsolationLevel isolation) {
    return offsets(partitions, OffsetSpec.latest(), isolation);
  }

  @Override
  public void close() {
    admin.close(Duration.ZERO);
  }

  private CompletableFuture<Map<TopicPartition, Long>> offsets(
      Collection<TopicPartition> partitions, OffsetSpec which, IsolationLevel isolation) {
    Map<TopicPartition, OffsetSpec> request =
        partitions.stream().collect(Collectors.toMap(partition -> partition, partition -> which));
    return admin
        .listOffsets(request, new ListOffsetsOptions(isolation))
        .all()
        .toCompletionStage()
        .toCompletableFuture()
        .thenApply(
            found ->
                found.entrySet().stream()
                    .collect(
                        Collectors.toMap(Map.Entry::getKey, each -> each.getValue().offset())));
  }

  private Map<String, KafkaFuture<TopicDescription>> requestDescriptions(List<String> topics) {
    return admin
        .describeTopics(topics, new DescribeTopicsOptions().includeAuthorizedOperations(true))
        .topicNameValues();
  }

  private Optional<TopicDescription> awaitDescription(
      String topic, Map<String, KafkaFuture<TopicDescription>> responses) {
    try {
      return Optional.of(get(Objects.requireNonNull(responses.get(topic))));
    } catch (ExecutionException e) {
      if (e.getCause() instanceof UnknownTopicOrPartitionException) {
        return Optional.empty();
      }
      throw e.getCause() instanceof TopicAuthorizationException
          ? KafkaErrors.readDenied(topic)
          : explain(e);
    }
  }

  private <T> T waitFor(Future<T> response) {
    try {
      return get(response);
    } catch (ExecutionException e) {
      throw explain(e);
    }
  }

  private static <T> T get(Future<T> response) throws ExecutionException {
    try {
      return response.get();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new ExecutionException(e);
    }
  }

  private EspelhoException explain(ExecutionException failure) {
    return brokers.explain(Objects.requireNonNullElse(failure.getCause(), failure));
  }

  private static EspelhoException deleted(String topic) {
    return new EspelhoException(
        EspelhoException.Kind.LOST_POSITION,
        "Topic %s no longer exists, and messages may have gone with it. %s"
            .formatted(topic, KafkaErrors.START_OVER));
  }
}
