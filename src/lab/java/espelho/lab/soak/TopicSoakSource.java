package espelho.lab.soak;

import espelho.lab.kafka.KafkaBroker;
import espelho.lab.kafka.TestTopic;
import java.util.Map;
import java.util.Optional;

/** A source that the job reads from one Kafka topic, on a broker behind a {@link FaultProxy}. */
abstract class TopicSoakSource implements SoakSource {
  static final int PARTITIONS = 4;

  private final FaultProxy proxy = new FaultProxy(this::brokerPort);
  final KafkaBroker broker = KafkaBroker.startBehind(proxy.port());
  final TestTopic topic = broker.createTopic("bank", PARTITIONS, Map.of());

  /** A Kafka batch size that is small relative to the load, so that a throttled load is gradual. */
  static String batchBytes(BankWorkload bank) {
    return String.valueOf(Math.min(40 * bank.rowsPerChunk(), 64 << 10));
  }

  String proxyAddress() {
    return FaultProxy.HOST + ":" + proxy.port();
  }

  @Override
  public FaultProxy proxy() {
    return proxy;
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
    proxy.close();
    broker.close();
  }

  private int brokerPort() {
    return broker.proxiedPort();
  }
}
