package espelho.sink.kafka;

import espelho.commit.store.MarkerTableEntry;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.TargetWalPosition;
import espelho.config.KafkaTargetSettings;
import espelho.config.PipelineSettings;
import espelho.config.SqlServerSettings;
import espelho.config.TableMapping;
import espelho.connector.kafka.BootstrapProbe;
import espelho.connector.kafka.KafkaClusterInspector;
import espelho.connector.kafka.TopicSettings;
import espelho.encode.TableEncoder;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.model.TableBinding;
import espelho.model.TableName;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.errors.UnsupportedVersionException;
import org.jspecify.annotations.Nullable;

/** The start-up checks of a Kafka target. They publish nothing, and disturb no running copy. */
public final class KafkaTargetCheck {

  /**
   * What the checks learned about the topic.
   *
   * @param facts entries to store in the marker with the source's identity
   * @param rival another copy that is publishing now, if any
   */
  public record Result(
      List<TableBinding> bindings,
      Map<String, String> facts,
      TargetWalPosition server,
      Optional<String> rival) {}

  private final PipelineSettings pipeline;
  private final PublisherClientFactory clients;
  private final String topic;
  private final @Nullable ReplicaState replica;
  private final boolean trusted;
  private final CheckFindings findings;
  private final SourceTableBinder sources;
  private final List<TableBinding> bindings;

  private Map<String, String> facts = Map.of();
  private Optional<String> rival = Optional.empty();

  /** {@code replica} is the marker's state under this suffix, or null if it has none. */
  public KafkaTargetCheck(
      PipelineSettings pipeline,
      SqlServerSettings source,
      KafkaTargetSettings settings,
      @Nullable ReplicaState replica,
      boolean trusted,
      CheckFindings findings) {
    this.pipeline = pipeline;
    this.replica = replica;
    this.trusted = trusted;
    this.findings = findings;
    clients = new PublisherClientFactory(settings);
    topic = settings.topic();
    sources =
        new SourceTableBinder(
            source, pipeline.sourceTables(), settings.extendedShapes(), replica, findings);
    bindings = pipeline.tables().stream().map(sources::bind).toList();
  }

  public Result run() {
    reportFailureOf(
        () -> {
          if (BootstrapProbe.reaches(clients.brokers(), findings)) {
            try (TargetTopicInspector inspector = new TargetTopicInspector(clients)) {
              checkTopic(inspector, inspector.describe());
            }
          }
        });
    return new Result(bindings, facts, KafkaTarget.POSITION, rival);
  }

  private void checkTopic(TargetTopicInspector inspector, TopicDescription description) {
    Set<AclOperation> allowed = description.authorizedOperations();
    List<AclOperation> lacking =
        Stream.of(AclOperation.WRITE, AclOperation.READ, AclOperation.DESCRIBE_CONFIGS)
            .filter(needed -> allowed != null && !allowed.isEmpty() && !allowed.contains(needed))
            .toList();
    if (!lacking.isEmpty()) {
      throw clients.unauthorized("publish to the topic: it lacks " + lacking);
    }
    TopicSettings settings = inspector.settings();
    MessageSizeLimit limit = MessageSizeLimit.of(settings, clients.brokers());
    checkSettings(settings);
    checkRowSizes(limit);
    reportFailureOf(() -> tryTransactions(limit));
    if (!KafkaClusterInspector.hasId(description)) {
      findings.advice(
          "Kafka gives no ids to its topics, so if %s is deleted and created again, that is noticed only while it is empty."
              .formatted(topic),
          "Change group_id_suffix whenever you replace the topic or the cluster.");
    }
    PublishedTopicIdentity identity = topicIdentity(description);
    checkTables(identity);
    rival = inspector.otherPublisher("");
    if (rival.isEmpty()) {
      TopicOwnershipCheck.checkReceipt(identity, replica, inspector, trusted);
    }
    facts = identity.withTables(bindings).toEntries();
  }

  private void checkSettings(TopicSettings settings) {
    if (settings.cleanupPolicy().isEmpty() && bindings.size() > 1) {
      findings.advice(
          "Kafka does not show whether topic %s is compacted, which would let one table's rows erase another's."
              .formatted(topic),
          "Make sure that it is not, or give each table a pipeline and a topic of its own.");
    } else if (settings.isKnownToBeCompacted() && bindings.size() > 1) {
      findings.problem(
          "Topic %s is compacted, and a key does not name its table, so one table's rows would erase another's."
              .formatted(topic),
          "Set its cleanup.policy to delete, or give each table a pipeline and a topic of its own.");
    }
    if (settings.get("unclean.leader.election.enable").orElse("").equals("true")) {
      findings.warning(
          "Topic " + topic + " allows unclean leader elections, which lose committed messages.",
          "Set its unclean.leader.election.enable to false.");
    }
  }

  private void checkRowSizes(MessageSizeLimit limit) {
    List<TableName> wide =
        pipeline.tables().stream()
            .filter(
                table ->
                    sources.mayExceed(table, limit.bytes() - TransactionalProducer.OVERHEAD_BYTES))
            .map(TableMapping::source)
            .toList();
    if (!wide.isEmpty() && limit.bytes() < TableEncoder.MAX_MESSAGE_BYTES) {
      String others = wide.size() > 1 ? " or of " + (wide.size() - 1) + " more" : "";
      findings.warning(
          "Topic %s takes messages of up to %s bytes, and a row of %s%s can be larger."
              .formatted(topic, limit.bytes(), wide.get(0), others),
          "Such a row stops the job until you raise " + limit.setting() + ".");
    }
  }

  /** Only the broker knows if transactions work. A separate transactional id fences nobody. */
  private void tryTransactions(MessageSizeLimit limit) {
    Producer<byte[], byte[]> probe =
        clients.producer(
            clients.name() + ":check",
            limit.bytes(),
            new CompressionFallback(clients.settings()).current());
    try {
      probe.initTransactions();
    } catch (KafkaException e) {
      throw lacksTransactions(e)
          ? new EspelhoException(
              EspelhoException.Kind.MISCONFIGURED,
              "Kafka at %s does not offer transactions, without which a crash would publish changes twice. Use brokers that do; in Event Hubs, that is the Premium or Dedicated tier. The client reported: %s"
                  .formatted(clients.settings().bootstrapServers(), e.getMessage()))
          : clients.explain(e);
    } finally {
      probe.close(Duration.ZERO);
    }
  }

  /** The client has no exception type for a broker that refuses to name a coordinator. */
  private static boolean lacksTransactions(KafkaException failure) {
    return failure instanceof UnsupportedVersionException
        || String.valueOf(failure.getMessage()).contains("coordinator with type TRANSACTION");
  }

  private PublishedTopicIdentity topicIdentity(TopicDescription description) {
    int partitions = description.partitions().size();
    if (replica == null) {
      String id = UUID.randomUUID().toString();
      String topicId = KafkaClusterInspector.idOf(description);
      return new PublishedTopicIdentity(id, topic, topicId, partitions, Map.of());
    }
    PublishedTopicIdentity known =
        PublishedTopicIdentity.fromEntries(replica.sourceIdentity()).orElse(null);
    if (known == null || !known.topic().equals(topic)) {
      throw new EspelhoException(
          EspelhoException.Kind.MISCONFIGURED,
          "group_id_suffix \"%s\" began with another target than topic %s. Put that back, or change the suffix to publish a whole load here."
              .formatted(pipeline.suffix(), topic));
    }
    TopicOwnershipCheck.requireSameTopic(known, description);
    if (partitions > known.partitions()) {
      findings.warning(
          "Topic %s has grown to %s partitions. Only the first %s are used, so that no key moves."
              .formatted(topic, partitions, known.partitions()),
          "To use more: " + PublishedTopicIdentity.START_OVER);
    }
    return known;
  }

  private void checkTables(PublishedTopicIdentity identity) {
    for (int index = 0; replica != null && index < bindings.size(); index++) {
      TableBinding table = bindings.get(index);
      MarkerTableEntry known = replica.tables().get(table.source());
      boolean resumes =
          known != null && known.loadSuffix().equals(pipeline.tables().get(index).load().suffix());
      if (identity.has(table) && !resumes) {
        findings.problem(
            "Topic %s already holds a snapshot of %s, so another cannot be published to it: a load row never overwrites, and nothing would remove the rows deleted since."
                .formatted(topic, table.source()),
            (known == null ? "Leave the table out" : "Put its load_suffix back")
                + ", or start over: "
                + PublishedTopicIdentity.START_OVER);
      } else if (!table.key().isEmpty() && identity.hasAnotherKeyFor(table)) {
        findings.problem(
            table.source()
                + " was published under another primary_key, and a new one would move its rows to other partitions.",
            "Put it back, or start over: " + PublishedTopicIdentity.START_OVER);
      }
    }
  }

  private void reportFailureOf(Runnable check) {
    try {
      check.run();
    } catch (EspelhoException e) {
      findings.problem(e);
    }
  }
}
