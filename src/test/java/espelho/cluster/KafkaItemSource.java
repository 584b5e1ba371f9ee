package espelho.cluster;

import espelho.lab.kafka.KafkaBroker;
import espelho.lab.kafka.TestMessage;
import espelho.lab.kafka.TestTopic;
import espelho.lab.pipeline.PipelineYaml;
import espelho.model.Op;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;

/** Flat messages in three partitions, read over TLS with a password. */
final class KafkaItemSource extends ItemSource {
  private static final String LOGIN = "sasl.jaas.config";

  private final KafkaBroker broker = KafkaBroker.shared();
  private final TestTopic topic;

  KafkaItemSource(String name) {
    topic = broker.createTopic(name, 3, Map.of());
    topic.grantRead();
  }

  @Override
  PipelineYaml describeIn(PipelineYaml pipeline) {
    Map<String, String> properties = new TreeMap<>(broker.secureClientProperties());
    String reference = pipeline.secret("source-password", password());
    properties.put(LOGIN, properties.get(LOGIN).replace(password(), reference));
    return pipeline
        .from(broker, topic)
        .source("bootstrap_servers", broker.secureBootstrapServers())
        .source("properties", properties);
  }

  @Override
  String password() {
    return broker.secureClientProperties().get(LOGIN).replaceAll(".*password=\"(.*)\";", "$1");
  }

  @Override
  void commit(List<ItemChange> edits) {
    topic.sendAll(edits.stream().map(KafkaItemSource::line).map(TestMessage::of));
  }

  @Override
  public void close() {
    topic.delete();
  }

  private static String line(ItemChange edit) {
    String start =
        "%s dbo.item {\"id\":%d}"
            .formatted(edit.op().name().toLowerCase(Locale.ROOT).charAt(0), edit.id());
    return edit.op() == Op.DELETE
        ? start
        : start
            + " {\"id\":%d,\"version\":%d,\"note\":\"%s\"}"
                .formatted(edit.id(), edit.version(), edit.note());
  }
}
