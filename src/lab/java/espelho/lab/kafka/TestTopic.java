package espelho.lab.kafka;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;

/**
 * A topic of a {@link KafkaBroker}. Every method returns once its effect is visible on the broker.
 */
public final class TestTopic {
  private static final long TIMEOUT_SECONDS = 30;

  private final KafkaBroker broker;
  private final String name;

  private TestTopic(KafkaBroker broker, String name) {
    this.broker = broker;
    this.name = name;
  }

  static TestTopic create(
      KafkaBroker broker, String name, int partitions, Map<String, String> configs) {
    NewTopic definition = new NewTopic(name, partitions, (short) 1).configs(configs);
    join(broker.admin().createTopics(List.of(definition)).all());
    TestTopic topic = new TestTopic(broker, name);
    topic.awaitPartitions(partitions);
    return topic;
  }

  public String name() {
    return name;
  }

  /** Sends lines as {@link TestMessage#of} reads them, each to its key's partition. */
  public void send(String... lines) {
    sendAll(Arrays.stream(lines).map(TestMessage::of));
  }

  public void send(int partition, String... lines) {
    sendAll(Arrays.stream(lines).map(line -> TestMessage.of(line).toPartition(partition)));
  }

  public void send(TestMessage... messages) {
    sendAll(Arrays.stream(messages));
  }

  /** Sends any number of messages, in order, waiting only once. */
  public void sendAll(Stream<TestMessage> messages) {
    Producer<byte[], byte[]> producer = broker.producer();
    AtomicReference<Exception> failure = new AtomicReference<>();
    messages.forEachOrdered(
        message ->
            producer.send(
                message.toRecord(name), (sent, error) -> failure.compareAndSet(null, error)));
    producer.flush();
    if (failure.get() != null) {
      throw new IllegalStateException("Sending to " + name + " failed.", failure.get());
    }
  }

  /** The offset that the partition's next message will have. */
  public long endOffset(int partition) {
    TopicPartition which = new TopicPartition(name, partition);
    return join(broker
            .admin()
            .listOffsets(Map.of(which, OffsetSpec.latest()))
            .partitionResult(which))
        .offset();
  }

  /** Drops the start of a partition, as retention would. */
  public void expireBefore(int partition, long offset) {
    TopicPartition which = new TopicPartition(name, partition);
    join(broker.admin().deleteRecords(Map.of(which, RecordsToDelete.beforeOffset(offset))).all());
  }

  public void growTo(int partitions) {
    join(broker.admin().createPartitions(Map.of(name, NewPartitions.increaseTo(partitions))).all());
    awaitPartitions(partitions);
    broker.resetProducer();
  }

  public void configure(String setting, String value) {
    ConfigResource topic = new ConfigResource(ConfigResource.Type.TOPIC, name);
    AlterConfigOp change =
        new AlterConfigOp(new ConfigEntry(setting, value), AlterConfigOp.OpType.SET);
    join(broker.admin().incrementalAlterConfigs(Map.of(topic, List.of(change))).all());
    waitFor(
        () ->
            value.equals(
                join(broker.admin().describeConfigs(List.of(topic)).all())
                    .get(topic)
                    .get(setting)
                    .value()));
  }

  public void delete() {
    join(broker.admin().deleteTopics(List.of(name)).all());
    waitFor(() -> !join(broker.admin().listTopics().names()).contains(name));
    broker.resetProducer();
  }

  /** Lets the user of the SASL_SSL listener read this topic, and nothing more. */
  public void grantRead() {
    grant(AclOperation.READ);
  }

  public void grant(AclOperation operation) {
    grant(operation, new ResourcePattern(ResourceType.TOPIC, name, PatternType.LITERAL));
  }

  /** Grants the same user access to another resource, such as a group. */
  public void grant(AclOperation operation, ResourcePattern resource) {
    AclBinding grant =
        new AclBinding(
            resource,
            new AccessControlEntry(
                "User:" + BrokerSecurity.USER, "*", operation, AclPermissionType.ALLOW));
    join(broker.admin().createAcls(List.of(grant)).all());
    waitFor(() -> !join(broker.admin().describeAcls(grant.toFilter()).values()).isEmpty());
  }

  private void awaitPartitions(int count) {
    waitFor(
        () ->
            join(broker.admin().describeTopics(List.of(name)).allTopicNames())
                    .get(name)
                    .partitions()
                    .size()
                == count);
    for (int partition = 0; partition < count; partition++) {
      endOffset(partition);
    }
  }

  /** The broker learns of a change a moment after the controller has confirmed it. */
  private void waitFor(BooleanSupplier visible) {
    long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(TIMEOUT_SECONDS);
    while (!holds(visible)) {
      if (System.nanoTime() > deadline) {
        throw new IllegalStateException("The broker does not show the change to " + name + ".");
      }
      LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(10));
    }
  }

  private static boolean holds(BooleanSupplier condition) {
    try {
      return condition.getAsBoolean();
    } catch (CompletionException e) {
      if (e.getCause() instanceof RetriableException) {
        return false;
      }
      throw e;
    }
  }

  private static <T> T join(KafkaFuture<T> future) {
    return future.toCompletionStage().toCompletableFuture().join();
  }
}
