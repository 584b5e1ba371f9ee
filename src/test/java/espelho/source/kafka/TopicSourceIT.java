package espelho.source.kafka;

import static espelho.source.kafka.CollectingSourceJob.identityOf;
import static espelho.source.kafka.CollectingSourceJob.soon;
import static espelho.source.kafka.format.DebeziumFixtures.begin;
import static espelho.source.kafka.format.DebeziumFixtures.input;
import static espelho.source.kafka.format.DebeziumFixtures.inserts;
import static espelho.source.kafka.format.DebeziumFixtures.settings;
import static espelho.source.kafka.format.DebeziumFixtures.transactionalProducer;
import static org.assertj.core.api.Assertions.assertThat;

import espelho.config.KafkaEncoding;
import espelho.config.KafkaSourceSettings;
import espelho.config.PipelineSettings;
import espelho.lab.CapturedLog;
import espelho.lab.kafka.KafkaBroker;
import espelho.lab.kafka.TestMessage;
import espelho.lab.kafka.TestTopic;
import espelho.model.Change;
import espelho.model.EspelhoException;
import espelho.model.KafkaOffset;
import espelho.model.LogPositions;
import espelho.model.SourceEvent;
import espelho.source.ChangeSource;
import espelho.source.kafka.format.DebeziumFixtures;
import espelho.source.kafka.format.TestFormats;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.runtime.testutils.MiniClusterResourceConfiguration;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.apache.flink.util.ExceptionUtils;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

class TopicSourceIT {
  @RegisterExtension
  static final MiniClusterExtension FLINK =
      new MiniClusterExtension(
          new MiniClusterResourceConfiguration.Builder().setNumberSlotsPerTaskManager(6).build());

  private final KafkaBroker broker = KafkaBroker.shared();

  @AutoClose private final CapturedLog log = new CapturedLog("espelho.source.kafka");

  @TempDir Path folder;

  @Test
  void everyPartitionIsReadFromItsBeginningWhateverTheGroupHasCommitted() throws Exception {
    TestTopic topic = broker.createTopic(2);
    topic.send(0, inserts(1, 2));
    topic.send(1, inserts(3));
    TopicPartition first = new TopicPartition(topic.name(), 0);
    try (CollectingSourceJob job = CollectingSourceJob.start(input(topic))) {
      job.awaitRows(1, 2, 3);
      topic.growTo(3);
      topic.send(2, inserts(4));
      job.awaitRows(1, 2, 3, 4);
      assertThat(log.lines())
          .containsOnlyOnce(
              "Reading topic " + topic.name() + " starts. Offsets by partition: {0=0, 1=0}.",
              "Topic " + topic.name() + " has grown from 2 to 3 partitions.",
              "Reading topic " + topic.name() + " starts. Offsets by partition: {2=0}.")
          .anyMatch(line -> line.contains("merges the partitions of topic " + topic.name()));
      assertThat(
              LogPositions.of(
                  job.all(Change.class).stream()
                      .map(change -> (KafkaOffset) change.position())
                      .toList()))
          .isEqualTo(input(topic).currentEnd());
      soon()
          .until(
              () ->
                  broker
                          .admin()
                          .listConsumerGroupOffsets("espelho-erp-v1")
                          .partitionsToOffsetAndMetadata()
                          .get()
                          .getOrDefault(first, new OffsetAndMetadata(0))
                          .offset()
                      == 2);
    }
    try (CollectingSourceJob again = CollectingSourceJob.start(input(topic))) {
      again.awaitRows(1, 2, 3, 4);
    }
  }

  @Test
  void topicsMayJoinLeaveAndReturnBetweenRunsOfAnyParallelism() throws Exception {
    TestTopic first = broker.createTopic(2);
    TestTopic second = broker.createTopic(1);
    Map<String, String> identity = identityOf(input(first, second));
    first.send(inserts(1, 2, 3));
    second.send(inserts(10));
    Map<String, String> resume;
    try (CollectingSourceJob job = new CollectingSourceJob(input(first), identity, 2, Map.of())) {
      job.awaitRows(1, 2, 3);
      resume = job.stop(folder);
    }
    first.send(inserts(4));
    try (CollectingSourceJob job = new CollectingSourceJob(input(second), identity, 1, resume)) {
      job.awaitRows(10);
      resume = job.stop(folder);
    }
    second.send(inserts(11));
    try (CollectingSourceJob job =
        new CollectingSourceJob(input(first, second), identity, 2, resume)) {
      job.awaitRows(4, 11);
    }
    assertThat(log.lines())
        .containsOnlyOnce(
            "Reading topic %s resumes from Flink's state. Offsets by partition: {0=1}."
                .formatted(second.name()));
  }

  @Test
  void onlyCommittedMessagesAreReadAndAQuietTopicMayExpireWhole() throws Exception {
    TestTopic topic = broker.createTopic(1);
    Map<String, String> identity = identityOf(input(topic));
    Map<String, String> resume;
    try (var producer = transactionalProducer();
        CollectingSourceJob job = new CollectingSourceJob(input(topic), identity, 1, Map.of())) {
      begin(producer, topic, 1);
      job.awaitHealth(true);
      producer.abortTransaction();
      begin(producer, topic, 2);
      producer.commitTransaction();
      job.awaitEvent(new SourceEvent.Progress(new KafkaOffset(topic.name(), 0, 3)));
      job.awaitRows(2);
      job.awaitHealth(false);
      resume = job.stop(folder);
    }
    topic.expireBefore(0, 4);
    topic.send(inserts(3));
    try (CollectingSourceJob job = new CollectingSourceJob(input(topic), identity, 1, resume)) {
      job.awaitRows(3);
    }
  }

  @Test
  void retentionBetweenTheCheckAndTheStartStopsTheJob() throws Exception {
    TestTopic topic = broker.createTopic(1);
    topic.send(inserts(1, 2));
    Map<String, String> identity = identityOf(input(topic));
    topic.expireBefore(0, 1);
    try (CollectingSourceJob job = new CollectingSourceJob(input(topic), identity, 1, Map.of())) {
      assertExplained(
          job.failure(),
          EspelhoException.Kind.LOST_POSITION,
          "partition 0, offset 0",
          "group_id_suffix");
      assertThat(job.all(Change.class)).isEmpty();
    }
  }

  @Test
  void aTopicCreatedAgainStopsTheJobWithoutRestarts() throws Exception {
    TestTopic topic = broker.createTopic(1);
    Map<String, String> resume;
    try (CollectingSourceJob job = CollectingSourceJob.start(input(topic))) {
      job.awaitHealth(false);
      resume = new HashMap<>(job.stop(folder));
    }
    topic.delete();
    broker.createTopic(topic.name(), 1, Map.of());
    resume.put("restart-strategy.type", "exponential-delay");
    try (CollectingSourceJob job =
        new CollectingSourceJob(input(topic), identityOf(input(topic)), 1, resume)) {
      assertExplained(job.failure(), EspelhoException.Kind.LOST_POSITION, "created again");
    }
  }

  @Test
  void aRefusedMessageFailsTheJobWithItsPlaceAndWithoutItsValues() throws Exception {
    TestTopic topic = broker.createTopic(1);
    topic.send(inserts(1)[0], "c dbo.item {} {\"ID\":\"secret\"}");
    try (CollectingSourceJob job = CollectingSourceJob.start(input(topic))) {
      Throwable failure = job.failure();
      assertExplained(
          failure, EspelhoException.Kind.BAD_RECORD, topic.name() + ", partition 0, offset 1");
      assertThat(ExceptionUtils.stringifyException(failure)).doesNotContain("secret");
    }
  }

  @Test
  void aLenientPipelineReadsWhatRemainsOverTlsAndSaslWithReadOnTheTopicAlone() throws Exception {
    TestTopic topic = broker.createTopic(1);
    topic.grantRead();
    topic.send(inserts(1, 2));
    topic.send("c dbo.unmapped {} {}");
    topic.expireBefore(0, 1);
    Map<String, String> properties = new HashMap<>(broker.secureClientProperties());
    Path login = Files.writeString(folder.resolve("login"), properties.get("sasl.jaas.config"));
    properties.put("sasl.jaas.config", "${file:" + login + "}");
    KafkaChangeSource input =
        input(settings(broker.secureBootstrapServers(), properties, topic.name()), true);
    try (CollectingSourceJob job = CollectingSourceJob.start(input)) {
      job.awaitEvent(new SourceEvent.Progress(new KafkaOffset(topic.name(), 0, 2)));
      topic.send(inserts(3));
      job.awaitRows(2, 3);
      job.stop(folder);
    }
  }

  @Test
  void aBrokerThatStopsAnsweringIsAStallAndReadingGoesOnAfterIt() throws Exception {
    TestTopic topic = broker.createTopic(1);
    topic.send(inserts(1));
    ChangeSource impatient =
        input(
            settings(
                broker.bootstrapServers(), Map.of("default.api.timeout.ms", "1500"), topic.name()),
            false);
    try (CollectingSourceJob job =
        new CollectingSourceJob(impatient, identityOf(input(topic)), 1, Map.of())) {
      job.awaitRows(1);
      job.awaitHealth(false);
      broker.whileFrozen(() -> job.awaitHealth(true));
      topic.send(inserts(2));
      job.awaitRows(1, 2);
      job.awaitHealth(false);
      assertThat(log.lines()).anyMatch(line -> line.endsWith("is no longer stalled."));
    }
  }

  @Test
  void aDebeziumTruncateIsRefusedOnceItsTopicHasGrown() throws Exception {
    TestTopic topic = broker.createTopic(1);
    PipelineSettings file = new TestFormats(folder).of("format: debezium").pipeline();
    KafkaSourceSettings settings =
        new KafkaSourceSettings(
            broker.bootstrapServers(),
            List.of(topic.name()),
            Map.of(),
            ((KafkaSourceSettings) file.source()).format(),
            KafkaEncoding.JSON);
    TestMessage truncate =
        TestFormats.message(null, "{'op':'t','source':{'schema':'dbo','table':'item'}}")
            .toPartition(0);
    topic.send(truncate);
    try (CollectingSourceJob job = CollectingSourceJob.start(input(settings, false))) {
      job.awaitEvent(
          new SourceEvent.Truncated(
              DebeziumFixtures.ITEM.source(), new KafkaOffset(topic.name(), 0, 0)));
      topic.growTo(2);
      topic.send(truncate);
      assertExplained(job.failure(), EspelhoException.Kind.BAD_RECORD, "offset 1", "2 partitions");
    }
  }

  private static void assertExplained(
      Throwable failure, EspelhoException.Kind kind, String... mentions) {
    Optional<EspelhoException> explained =
        ExceptionUtils.findSerializedThrowable(
            failure, EspelhoException.class, TopicSourceIT.class.getClassLoader());
    assertThat(explained)
        .as(ExceptionUtils.stringifyException(failure))
        .map(EspelhoException::kind)
        .contains(kind);
    assertThat(explained.orElseThrow()).hasMessageContainingAll(mentions);
  }
}
