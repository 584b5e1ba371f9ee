package espelho.lab.soak;

import com.fasterxml.jackson.databind.ObjectMapper;
import espelho.lab.kafka.TestMessage;
import espelho.lab.pipeline.PipelineYaml;
import espelho.model.Op;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.clients.producer.Producer;

/** Writes the workload to one topic as flat messages: first the initial rows, then the changes. */
final class KafkaSoakSource extends TopicSoakSource {
  private static final ObjectMapper JSON = new ObjectMapper();

  private final Producer<byte[], byte[]> producer;
  private final String batchBytes;
  private final AtomicReference<Exception> failure = new AtomicReference<>();

  KafkaSoakSource(BankWorkload bank) {
    batchBytes = batchBytes(bank);
    producer = broker.newProducer(Map.of("batch.size", batchBytes));
    for (AccountTable table : AccountTable.values()) {
      bank.accounts(table).forEach(account -> send("r", account));
    }
    producer.flush();
  }

  @Override
  public void configure(PipelineYaml pipeline) {
    HashedKeys.configure(pipeline);
    pipeline
        .from(broker, topic)
        .source("bootstrap_servers", proxyAddress())
        .source(
            "properties",
            Map.of("request.timeout.ms", "5000", "max.partition.fetch.bytes", batchBytes));
  }

  @Override
  public void commit(List<AccountChange> transaction) {
    if (failure.get() != null) {
      throw new IllegalStateException("The soak could not send a message.", failure.get());
    }
    for (AccountChange change : transaction) {
      Op op = change.op();
      send(op == Op.DELETE ? "d" : op == Op.CREATE ? "c" : "u", change.account());
    }
  }

  @Override
  public void close() {
    producer.close(Duration.ZERO);
    super.close();
  }

  private void send(String op, AccountRow account) {
    TestMessage message =
        TestMessage.raw(
            Map.of("op", op, "schema", "dbo", "table", account.table().tableName()),
            JSON.valueToTree(Map.of("id", account.id())).toString(),
            op.equals("d") ? null : JSON.valueToTree(account.toMap()).toString());
    producer.send(
        message.toRecord(topic.name()), (sent, error) -> failure.compareAndSet(null, error));
  }
}
