package espelho.sink.kafka;

import static java.util.Objects.requireNonNull;

import espelho.encode.TableEncoder;
import espelho.model.EspelhoException;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ExecutionException;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.DescribeTopicsOptions;
import org.apache.kafka.clients.admin.MemberDescription;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.GroupIdNotFoundException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;

/**
 * Reads the topic's metadata, its receipt and its publisher's group. Every failure is an {@link
 * EspelhoException}.
 */
final class TargetTopicInspector implements AutoCloseable {
  private static final Duration POLL_INTERVAL = Duration.ofMillis(100);

  private final PublisherClients clients;
  private final String topic;
  private final Admin admin;

  TargetTopicInspector(PublisherClients clients) {
    this.clients = clients;
    topic = clients.settings().topic();
    admin = clients.admin();
  }

  /** Brokers before Kafka 2.8 give topics no id. */
  static String idOf(TopicDescription description) {
    return Objects.requireNonNullElse(description.topicId(), Uuid.ZERO_UUID).toString();
  }

  TopicDescription describe() {
    DescribeTopicsOptions options = new DescribeTopicsOptions().includeAuthorizedOperations(true);
    return await(
        admin
            .describeTopics(List.of(topic), options)
            .allTopicNames()
            .thenApply(found -> found.get(topic)));
  }

  String config(String name) {
    ConfigResource resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
    Config config =
        await(
            admin.describeConfigs(List.of(resource)).all().thenApply(found -> found.get(resource)));
    ConfigEntry entry = config.get(name);
    return entry == null ? "" : String.valueOf(entry.value());
  }

  /** The topic's limit, or the Kafka source's if that is lower. */
  int maxMessageBytes() {
    return Math.min(Integer.parseInt(config("max.message.bytes")), TableEncoder.MAX_MESSAGE_BYTES);
  }

  /** Messages that retention has removed count too, since a reader may have consumed them. */
  boolean hasBeenWritten() {
    Map<TopicPartition, OffsetSpec> ends =
        describe().partitions().stream()
            .collect(
                Collectors.toMap(
                    each -> new TopicPartition(topic, each.partition()),
                    each -> OffsetSpec.latest()));
    return await(admin.listOffsets(ends).all()).values().stream().anyMatch(end -> end.offset() > 0);
  }

  /**
   * Uses a consumer, which waits for a transaction that is ending; the admin client would skip it.
   */
  Optional<TransactionReceipt> receipt() {
    TopicPartition first = new TopicPartition(topic, 0);
    try (Consumer<byte[], byte[]> consumer =
        clients.consumer("espelho-receipt-" + UUID.randomUUID())) {
      return Optional.ofNullable(consumer.committed(Set.of(first), clients.timeout()).get(first))
          .map(OffsetAndMetadata::metadata)
          .map(TransactionReceipt::parse);
    } catch (KafkaException e) {
      throw clients.explain(e);
    }
  }

  /** Describes another publisher in the group, after waiting for a killed one to time out. */
  Optional<String> otherPublisher(String own) {
    long deadline =
        System.nanoTime() + clients.sessionTimeout().multipliedBy(3).dividedBy(2).toNanos();
    while (true) {
      Optional<String> other =
          members().stream()
              .filter(member -> !member.clientId().equals(own))
              .map(member -> member.clientId() + " at " + member.host().replaceFirst("^/", ""))
              .findAny();
      if (other.isEmpty() || System.nanoTime() - deadline > 0) {
        return other;
      }
      try {
        Thread.sleep(POLL_INTERVAL.toMillis());
      } catch (InterruptedException e) {
        throw interrupted(e);
      }
    }
  }

  @Override
  public void close() {
    admin.close(Duration.ZERO);
  }

  private Collection<MemberDescription> members() {
    try {
      return requireNonNull(
              admin.describeConsumerGroups(List.of(clients.name())).all().get().get(clients.name()))
          .members();
    } catch (ExecutionException e) {
      if (e.getCause() instanceof GroupIdNotFoundException) {
        return List.of();
      }
      throw clients.explain(e);
    } catch (InterruptedException e) {
      throw interrupted(e);
    }
  }

  private <T> T await(KafkaFuture<T> request) {
    try {
      return request.get();
    } catch (ExecutionException e) {
      if (e.getCause() instanceof UnknownTopicOrPartitionException) {
        throw new EspelhoException(
            EspelhoException.Kind.MISCONFIGURED,
            "Topic "
                + topic
                + " does not exist. Create it, with all the partitions that it will need, or correct target.topic.");
      }
      throw clients.explain(e);
    } catch (InterruptedException e) {
      throw interrupted(e);
    }
  }

  private static EspelhoException interrupted(InterruptedException cause) {
    Thread.currentThread().interrupt();
    return new EspelhoException(
        EspelhoException.Kind.TRANSIENT, "Interrupted while waiting for Kafka.", cause);
  }
}
