package espelho.sink.kafka;

import static java.util.Objects.requireNonNull;

import espelho.commit.resume.TableRequest;
import espelho.connector.kafka.FlatMessageHeaders;
import espelho.encode.FlatMessage;
import espelho.encode.TableEncoder;
import espelho.model.EspelhoException;
import espelho.model.Lsn;
import espelho.model.TableName;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;

/** Publishes messages and their receipt in Kafka transactions. After a failure it is replaced. */
final class TransactionalProducer implements AutoCloseable {

  /** Room for the headers and for Kafka's own framing of a message. */
  static final int OVERHEAD_BYTES = 1024;

  private final PublisherClients clients;
  private final PublishedTopicIdentity identity;
  private final int maxMessageBytes;
  private final Map<TableName, List<Header>> tableHeaders = new HashMap<>();
  private final Producer<byte[], byte[]> producer;

  /**
   * The receipt is committed at this offset, so that Kafka's tools show little lag for the group.
   */
  private final AtomicLong endOfFirstPartition = new AtomicLong();

  TransactionalProducer(
      PublisherClients clients,
      PublishedTopicIdentity identity,
      Map<TableName, TableRequest> tables,
      int maxMessageBytes) {
    this.clients = clients;
    this.identity = identity;
    this.maxMessageBytes = maxMessageBytes;
    tables.forEach(
        (source, plan) ->
            tableHeaders.put(
                source,
                List.of(
                    header(FlatMessageHeaders.SCHEMA, plan.target().schema()),
                    header(FlatMessageHeaders.TABLE, plan.target().name()))));
    producer = clients.producer(clients.name(), maxMessageBytes);
  }

  /** Fences all earlier producers, and returns once their last transaction has ended. */
  void fence() {
    try {
      producer.initTransactions();
    } catch (KafkaException | IllegalStateException e) {
      throw clients.explain(e);
    }
  }

  /** Publishes the messages and their receipt atomically. */
  void commit(Stream<MessageEnvelope> messages, TransactionReceipt receipt) {
    try {
      producer.beginTransaction();
      messages.forEachOrdered(this::send);
      producer.flush();
      producer.sendOffsetsToTransaction(
          Map.of(
              new TopicPartition(identity.topic(), 0),
              new OffsetAndMetadata(endOfFirstPartition.get(), receipt.text())),
          new ConsumerGroupMetadata(clients.name()));
      producer.commitTransaction();
    } catch (KafkaException | IllegalStateException e) {
      throw clients.explain(e);
    }
  }

  /** Aborts an open transaction if it can, since readers wait for it. Any thread may call it. */
  @Override
  public void close() {
    producer.close(Duration.ofSeconds(2));
  }

  // A send that fails makes the commit fail.
  @SuppressWarnings("FutureReturnValueIgnored")
  private void send(MessageEnvelope message) {
    FlatMessage row = message.row();
    if (row.bytes() > maxMessageBytes - OVERHEAD_BYTES) {
      throw new EspelhoException(
          EspelhoException.Kind.BAD_RECORD,
          String.format(
              Locale.ROOT,
              "A row of %s from %s needs a message of %d bytes, and topic %s takes %d. Raise its max.message.bytes, to %d MiB at most, and run again.",
              message.table(),
              message.position(),
              row.bytes() + OVERHEAD_BYTES,
              identity.topic(),
              maxMessageBytes,
              TableEncoder.MAX_MESSAGE_BYTES >> 20));
    }
    int partition = row.partitionHash() % identity.partitions();
    producer.send(
        new ProducerRecord<>(identity.topic(), partition, row.key(), row.value(), headers(message)),
        partition == 0
            ? (sent, failure) -> endOfFirstPartition.accumulateAndGet(sent.offset() + 1, Math::max)
            : null);
  }

  private List<Header> headers(MessageEnvelope message) {
    List<Header> headers = new ArrayList<>(5);
    headers.add(new RecordHeader(FlatMessageHeaders.OP, new byte[] {message.op()}));
    headers.addAll(requireNonNull(tableHeaders.get(message.table())));
    if (message.position() instanceof Lsn lsn) {
      headers.add(
          header(
              FlatMessageHeaders.POSITION,
              "0x" + HexFormat.of().withUpperCase().formatHex(lsn.bytes())));
    }
    if (message.commitMillis() > 0) {
      headers.add(header(FlatMessageHeaders.COMMIT_MILLIS, String.valueOf(message.commitMillis())));
    }
    return headers;
  }

  private static Header header(String name, String value) {
    return new RecordHeader(name, value.getBytes(StandardCharsets.UTF_8));
  }
}
