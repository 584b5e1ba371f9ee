package espelho.source.kafka;

import static espelho.source.kafka.format.DebeziumFixtures.begin;
import static espelho.source.kafka.format.DebeziumFixtures.input;
import static espelho.source.kafka.format.DebeziumFixtures.inserts;
import static espelho.source.kafka.format.DebeziumFixtures.settings;
import static espelho.source.kafka.format.DebeziumFixtures.transactionalProducer;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import espelho.config.KafkaSourceSettings;
import espelho.lab.kafka.KafkaBroker;
import espelho.lab.kafka.TestMessage;
import espelho.lab.kafka.TestTopic;
import espelho.model.CheckFindings;
import espelho.model.KafkaOffset;
import espelho.model.LogPositions;
import espelho.source.ChangeSource;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.config.ConfigResource;
import org.junit.jupiter.api.Test;

class KafkaSourceCheckIT {
  private final KafkaBroker broker = KafkaBroker.shared();

  @Test
  void everyProblemIsListedAtOnceAndNoTopicIsCreated() throws Exception {
    broker.createTopic("check.pedidos", 1, Map.of());
    TestTopic cut = broker.createTopic(2);
    cut.send(1, inserts(1, 2, 3));
    cut.expireBefore(1, 2);
    KafkaSourceSettings settings =
        settings(
            broker.bootstrapServers(),
            Map.of("partition.discovery.interval.ms", "0"),
            "check.pedido",
            cut.name());

    assertThat(problems(input(settings, false), null))
        .satisfiesExactly(
            interval ->
                assertThat(interval).contains("partition.discovery.interval.ms", "positive"),
            missing ->
                assertThat(missing)
                    .contains("check.pedido does not exist", "Did you mean check.pedidos?"),
            expired ->
                assertThat(expired)
                    .contains("partition 1 begins at offset 2", "allow_partial_history"));
    assertThat(broker.admin().listTopics().names().get()).doesNotContain("check.pedido");
  }

  @Test
  void aCutTopicIsAcceptedIfAllowedOrPurelyCompacted() throws Exception {
    TestTopic topic = broker.createTopic(1);
    topic.send(inserts(1, 2));
    topic.expireBefore(0, 1);
    assertThat(
            problems(
                input(settings(broker.bootstrapServers(), Map.of(), topic.name()), true), null))
        .isEmpty();

    setPolicy(topic, "compact");
    await().untilAsserted(() -> assertThat(problems(input(topic), null)).isEmpty());
    setPolicy(topic, "compact,delete");
    await().untilAsserted(() -> assertThat(problems(input(topic), null)).hasSize(1));
  }

  @Test
  void resumingIsRefusedExactlyWhenAnUnreadMessageIsGone() {
    TestTopic topic = broker.createTopic(1);
    Map<String, String> identity = input(topic).check(null, new CheckFindings());
    topic.send(inserts(1, 2, 3));
    topic.expireBefore(0, 2);

    assertThat(problems(input(topic), history(identity, topic, 1))).isEmpty();
    assertThat(problems(input(topic), history(identity, topic, 2))).isEmpty();
    assertThat(problems(input(topic), history(identity, topic, 0)))
        .singleElement()
        .asString()
        .contains("offset 1", "retention", "group_id_suffix");
    assertThat(
            problems(
                input(topic),
                new ChangeSource.ResumeState(identity, LogPositions.NONE, true, false)))
        .singleElement()
        .asString()
        .contains("offset 0", "retention");
    assertThat(problems(input(topic), history(identity, topic, 3)))
        .singleElement()
        .asString()
        .contains("cut back");
  }

  @Test
  void aTopicCreatedAgainIsRefusedEvenAfterARunThatDidNotListIt() {
    TestTopic topic = broker.createTopic(1);
    TestTopic other = broker.createTopic(1);
    Map<String, String> first = input(topic).check(null, new CheckFindings());
    CheckFindings findings = new CheckFindings();
    Map<String, String> second =
        input(other)
            .check(new ChangeSource.ResumeState(first, LogPositions.NONE, true, false), findings);
    assertThat(findings.warnings())
        .singleElement()
        .asString()
        .contains(topic.name(), "no longer listed");
    topic.delete();
    broker.createTopic(topic.name(), 1, Map.of());

    assertThat(
            problems(
                input(topic, other),
                new ChangeSource.ResumeState(second, LogPositions.NONE, true, false)))
        .singleElement()
        .asString()
        .contains(topic.name(), "created again", "group_id_suffix");
  }

  @Test
  void fallingFarBehindOnACompactedTopicIsPointedOut() {
    TestTopic topic = broker.createTopic("check.compacted", 1, Map.of("cleanup.policy", "compact"));
    Map<String, String> identity = input(topic).check(null, new CheckFindings());
    topic.send(inserts(1));
    try (var producer = broker.newProducer(Map.of())) {
      TestMessage old = TestMessage.of(inserts(2)[0]);
      long lastWeek = Instant.now().minus(Duration.ofDays(7)).toEpochMilli();
      producer.send(new ProducerRecord<>(topic.name(), 0, lastWeek, old.key(), old.value()));
    }
    topic.send(inserts(3));

    CheckFindings far = new CheckFindings();
    input(topic).check(history(identity, topic, 0), far);
    assertThat(far.warnings()).singleElement().asString().contains("delete.retention.ms");
    CheckFindings near = new CheckFindings();
    input(topic).check(history(identity, topic, 1), near);
    assertThat(near.warnings()).isEmpty();
  }

  @Test
  void aRestoredTargetIsWarnedOfDeletesThatMayBeGoneUnseen() {
    TestTopic topic = broker.createTopic(1);
    topic.grantRead();
    KafkaChangeSource input =
        input(
            settings(
                broker.secureBootstrapServers(), broker.secureClientProperties(), topic.name()),
            false);
    CheckFindings first = new CheckFindings();
    Map<String, String> identity = input.check(null, first);
    CheckFindings rewound = new CheckFindings();
    input.check(new ChangeSource.ResumeState(identity, LogPositions.NONE, false, true), rewound);

    assertThat(first.warnings()).isEmpty();
    assertThat(rewound.warnings())
        .singleElement()
        .asString()
        .contains("DESCRIBE_CONFIGS", topic.name(), "restored target");
  }

  @Test
  void aBrokerThatIsNotThereIsNamed() throws Exception {
    int closed;
    try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      closed = socket.getLocalPort();
    }
    assertThat(problems(input(settings("127.0.0.1:" + closed, Map.of(), "t"), false), null))
        .singleElement()
        .asString()
        .contains("cannot be reached at 127.0.0.1:" + closed);
    assertThat(problems(input(settings("127.0.0.1", Map.of(), "t"), false), null))
        .singleElement()
        .asString()
        .contains("host:port");
  }

  @Test
  void eachSecurityMistakeIsNamedWithoutItsSecret() {
    TestTopic topic = broker.createTopic(1);
    String login = broker.secureClientProperties().get("sasl.jaas.config");

    assertThat(secureProblem(topic, "security.protocol", "PLAINTEXT")).contains("expects TLS");
    assertThat(secureProblem(topic, "security.protocol", "secret"))
        .contains("security.protocol is not valid");
    assertThat(secureProblem(topic, "ssl.truststore.location", null)).contains("TLS handshake");
    assertThat(secureProblem(topic, "ssl.truststore.location", "absent.pem"))
        .contains("absent.pem cannot be read");
    assertThat(
            secureProblem(
                topic, "sasl.jaas.config", login.replace("password=\"", "password=\"secret")))
        .contains("refused the SASL login");
    assertThat(secureProblem(topic, "sasl.jaas.config", login.replace(";", " secret;")))
        .contains("sasl.jaas.config is missing or malformed");
    assertThat(secureProblem(topic, "sasl.jaas.config", "${env:ESPELHO_TEST_UNSET}"))
        .contains("ESPELHO_TEST_UNSET is not set");
    assertThat(secureProblem(topic, "client.id", "hidden"))
        .contains("not authorized", topic.name());
    topic.grant(AclOperation.DESCRIBE);
    assertThat(secureProblem(topic, "client.id", "visible")).contains("Grant it READ");
  }

  @Test
  void theEndIsTheLastMessageThatWillReallyBeRead() {
    TestTopic topic = broker.createTopic(4);
    topic.send(1, inserts(1, 2));
    topic.send(2, inserts(1));
    topic.expireBefore(2, 1);
    try (var producer = transactionalProducer()) {
      begin(producer, topic, 1, 2);
      producer.commitTransaction();
      begin(producer, topic, IntStream.range(0, 100).toArray());
      producer.abortTransaction();
      begin(producer, topic, 3);

      assertThat(input(topic).currentEnd().all())
          .containsExactlyInAnyOrder(
              new KafkaOffset(topic.name(), 0, 1), new KafkaOffset(topic.name(), 1, 1));
    }
  }

  private String secureProblem(TestTopic topic, String property, String value) {
    Map<String, String> properties = new HashMap<>(broker.secureClientProperties());
    if (value == null) {
      properties.keySet().removeIf(name -> name.startsWith("ssl."));
    } else {
      properties.put(property, value);
    }
    List<String> problems =
        problems(
            input(settings(broker.secureBootstrapServers(), properties, topic.name()), false),
            null);
    assertThat(problems).singleElement().asString().doesNotContainIgnoringCase("secret");
    return problems.get(0);
  }

  private void setPolicy(TestTopic topic, String policy) throws Exception {
    AlterConfigOp change =
        new AlterConfigOp(new ConfigEntry("cleanup.policy", policy), AlterConfigOp.OpType.SET);
    ConfigResource resource = new ConfigResource(ConfigResource.Type.TOPIC, topic.name());
    broker.admin().incrementalAlterConfigs(Map.of(resource, List.of(change))).all().get();
  }

  private static ChangeSource.ResumeState history(
      Map<String, String> identity, TestTopic topic, long applied) {
    return new ChangeSource.ResumeState(
        identity, LogPositions.of(List.of(new KafkaOffset(topic.name(), 0, applied))), true, false);
  }

  private static List<String> problems(KafkaChangeSource input, ChangeSource.ResumeState history) {
    CheckFindings findings = new CheckFindings();
    input.check(history, findings);
    return findings.problems().stream().map(Object::toString).toList();
  }
}
