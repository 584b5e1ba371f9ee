package espelho.lab.soak;

import espelho.lab.kafka.KafkaBroker;
import espelho.lab.kafka.TestTopic;
import espelho.lab.pipeline.PipelineYaml;
import espelho.model.KafkaOffset;
import espelho.model.LogPositions;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletionException;
import java.util.stream.IntStream;

/**
 * The source for --via-kafka: a topic that a {@link PublisherJob} fills from the SQL Server
 * stand-in.
 */
final class PublishedSoakSource implements SoakSource {

  private static final int PARTITIONS = 4;

  final SqlServerSoakSource sqlServer;
  private final FaultProxy proxy = new FaultProxy(this::brokerPort);
  private final KafkaBroker broker = KafkaBroker.startBehind(proxy.port());
  private final TestTopic topic = broker.createTopic("bank", PARTITIONS, Map.of());
  private final Map<String, String> properties;

  PublishedSoakSource(BankWorkload bank) {
    String bytes = KafkaSoakSource.batchBytes(bank);
    properties =
        Map.of(
            "request.timeout.ms", "5000", "batch.size", bytes, "max.partition.fetch.bytes", bytes);
    sqlServer = new SqlServerSoakSource(bank);
  }

  @Override
  public void describe(PipelineYaml pipeline) {
    pipeline
        .from(broker, topic)
        .source("bootstrap_servers", address())
        .source("properties", properties);
  }

  void describePublisher(PipelineYaml pipeline) {
    sqlServer.describe(pipeline);
    pipeline
        .to(broker, topic)
        .target("bootstrap_servers", address())
        .target("properties", properties);
  }

  /** The offset of each partition's last message; empty while the broker is down. */
  Optional<LogPositions> end() {
    try {
      return Optional.of(
          LogPositions.of(
              IntStream.range(0, PARTITIONS)
                  .mapToObj(at -> new KafkaOffset(topic.name(), at, topic.endOffset(at) - 1))
                  .toList()));
    } catch (CompletionException brokerIsDown) {
      return Optional.empty();
    }
  }

  @Override
  public FaultProxy proxy() {
    return proxy;
  }

  @Override
  public void commit(List<AccountChange> transaction) {
    sqlServer.commit(transaction);
  }

  @Override
  public boolean keepsTransactions() {
    return false;
  }

  @Override
  public Optional<KafkaBroker> broker() {
    return Optional.of(broker);
  }

  @Override
  public void close() {
    sqlServer.close();
    proxy.close();
    broker.close();
  }

  private String address() {
    return FaultProxy.HOST + ":" + proxy.port();
  }

  private int brokerPort() {
    return broker.proxiedPort();
  }
}
