package espelho.connector.kafka;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import espelho.model.EspelhoException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.DescribeTopicsOptions;
import org.apache.kafka.clients.admin.ListOffsetsOptions;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.InvalidRequestException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.apache.kafka.common.errors.UnsupportedVersionException;

/** Looks up topics, their settings and offsets. Every failure is an {@link EspelhoException}. */
public class KafkaClusterInspector implements AutoCloseable {
  private final KafkaConnection brokers;
  protected final Admin admin;

  public KafkaClusterInspector(SourceClientFactory clients) {
    this(clients.brokers(), clients.admin());
  }

  protected KafkaClusterInspector(KafkaConnection brokers, Admin admin) {
    this.brokers = brokers;
    this.admin = admin;
  }

  /** False before Kafka 2.8, and on some services that only speak its protocol. */
  public static boolean hasId(TopicDescription topic) {
    return !idOf(topic).equals(Uuid.ZERO_UUID.toString());
  }

  /** All zeros if the topic has no id. */
  public static String idOf(TopicDescription topic) {
    return Objects.requireNonNullElse(topic.topicId(), Uuid.ZERO_UUID).toString();
  }

  public static List<TopicPartition> partitionsOf(Collection<TopicDescription> topics) {
    List<TopicPartition> all = new ArrayList<>();
    for (TopicDescription topic : topics) {
      topic
          .partitions()
          .forEach(each -> all.add(new TopicPartition(topic.name(), each.partition())));
    }
    return all;
  }

  /** The topics that the user may see. */
  public Set<String> topicNames() {
    return await(admin.listTopics().names());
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

  /** Does not fail if the user may not ask for them, or if the brokers lack the request. */
  public TopicSettings settingsOf(String topic) {
    try {
      return new TopicSettings(get(requestConfig(topic)), false);
    } catch (ExecutionException e) {
      Throwable cause = e.getCause();
      boolean denied = cause instanceof AuthorizationException;
      if (denied
          || cause instanceof UnsupportedVersionException
          || cause instanceof InvalidRequestException) {
        return new TopicSettings(Map.of(), denied);
      }
      throw explain(e);
    }
  }

  private Future<Map<String, String>> requestConfig(String topic) {
    ConfigResource resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
    return requireNonNull(admin.describeConfigs(List.of(resource)).values().get(resource))
        .thenApply(
            config ->
                config.entries().stream()
                    .filter(entry -> entry.value() != null)
                    .collect(toMap(ConfigEntry::name, ConfigEntry::value)));
  }

  public Map<TopicPartition, Long> beginningOffsets(Collection<TopicPartition> partitions) {
    return await(offsets(partitions, OffsetSpec.earliest(), IsolationLevel.READ_UNCOMMITTED));
  }

  public Map<TopicPartition, Long> endOffsets(Collection<TopicPartition> partitions) {
    return await(requestEndOffsets(partitions, IsolationLevel.READ_UNCOMMITTED));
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
        partitions.stream().collect(toMap(each -> each, each -> which));
    return admin
        .listOffsets(request, new ListOffsetsOptions(isolation))
        .all()
        .toCompletionStage()
        .toCompletableFuture()
        .thenApply(
            found ->
                found.entrySet().stream()
                    .collect(toMap(Map.Entry::getKey, each -> each.getValue().offset())));
  }

  protected Map<String, KafkaFuture<TopicDescription>> requestDescriptions(List<String> topics) {
    return admin
        .describeTopics(topics, new DescribeTopicsOptions().includeAuthorizedOperations(true))
        .topicNameValues();
  }

  private Optional<TopicDescription> awaitDescription(
      String topic, Map<String, KafkaFuture<TopicDescription>> responses) {
    try {
      return Optional.of(get(requireNonNull(responses.get(topic))));
    } catch (ExecutionException e) {
      if (e.getCause() instanceof UnknownTopicOrPartitionException) {
        return Optional.empty();
      }
      throw e.getCause() instanceof TopicAuthorizationException
          ? KafkaErrors.readDenied(topic)
          : explain(e);
    }
  }

  protected <T> T await(Future<T> response) {
    try {
      return get(response);
    } catch (ExecutionException e) {
      throw explain(e);
    }
  }

  /** Empty if the request fails with the expected exception. */
  protected <T> Optional<T> awaitUnless(Class<? extends Exception> expected, Future<T> response) {
    try {
      return Optional.of(get(response));
    } catch (ExecutionException e) {
      if (expected.isInstance(e.getCause())) {
        return Optional.empty();
      }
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

  protected EspelhoException explain(ExecutionException failure) {
    return brokers.explain(Objects.requireNonNullElse(failure.getCause(), failure));
  }

  private static EspelhoException deleted(String topic) {
    return new EspelhoException(
        EspelhoException.Kind.LOST_POSITION,
        "Topic %s no longer exists, and messages may have gone with it. %s"
            .formatted(topic, KafkaErrors.START_OVER));
  }
}
