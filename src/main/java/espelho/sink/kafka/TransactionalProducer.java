package espelho.sink.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import espelho.commit.resume.TableLoadRequest;
import espelho.connector.kafka.FlatMessageHeaders;
import espelho.encode.OutgoingFlatMessage;
import espelho.encode.TableEncoder;
import espelho.model.EspelhoException;
import espelho.model.Lsn;
import espelho.model.TableName;
import java.time.Duration;
import java.util.HexFormat;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.UnsupportedCompressionTypeException;
import org.apache.kafka.common.errors.UnsupportedForMessageFormatException;
import org.apache.kafka.common.header.Headers;
import org.jspecify.annotations.Nullable;

/** Publishes messages and their receipt in Kafka transactions. After a failure it is replaced. */
final class TransactionalProducer implements AutoCloseable {

  /** Room for the headers and for Kafka's own framing of a message. */
  static final int OVERHEAD_BYTES = 1024;

  private final PublisherClientFactory clients;
  private final PublishedTopicIdentity identity;
  private final MessageSizeLimit limit;
  private final CompressionFallback compression;
  private final Map<TableName, TableLoadRequest> tables;
  private final Producer<byte[], byte[]> producer;

  /** The receipt is committed at this offset, so that Kafka's tools show little lag. */
  private final AtomicLong endOfFirstPartition = new AtomicLong();

  /** The client reports only its latest error, which may be a mere consequence of the first. */
  private final AtomicReference<Exception> firstSendFailure = new AtomicReference<>();

  TransactionalProducer(
      PublisherClientFactory clients,
      PublishedTopicIdentity identity,
      Map<TableName, TableLoadRequest> tables,
      MessageSizeLimit limit,
      CompressionFallback compression) {
    this.clients = clients;
    this.identity = identity;
    this.limit = limit;
    this.compression = compression;
    this.tables = tables;
    producer = clients.producer(clients.name(), limit.bytes(), compression.current());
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
      Exception cause = requireNonNullElse(firstSendFailure.get(), e);
      throw cause instanceof UnsupportedForMessageFormatException
              || cause instanceof UnsupportedCompressionTypeException
          ? compression.refused()
          : clients.explain(cause);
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
    OutgoingFlatMessage row = message.row();
    if (row.bytes() > limit.bytes() - OVERHEAD_BYTES) {
      throw new EspelhoException(
          EspelhoException.Kind.BAD_RECORD,
          "A row of %s from %s needs a message of %s bytes, and topic %s takes %s. Raise %s, to %s MiB at most, and run again."
              .formatted(
                  message.table(),
                  message.position(),
                  row.bytes() + OVERHEAD_BYTES,
                  identity.topic(),
                  limit.bytes(),
                  limit.setting(),
                  TableEncoder.MAX_MESSAGE_BYTES >> 20));
    }
    int partition = row.partitionHash() % identity.partitions();
    ProducerRecord<byte[], byte[]> record =
        new ProducerRecord<>(identity.topic(), partition, row.key(), row.value());
    addHeaders(message, record.headers());
    producer.send(record, this::onSent);
  }

  private void onSent(RecordMetadata sent, @Nullable Exception failure) {
    if (failure != null) {
      firstSendFailure.compareAndSet(null, failure);
    } else if (sent.partition() == 0) {
      endOfFirstPartition.accumulateAndGet(sent.offset() + 1, Math::max);
    }
  }

  private void addHeaders(MessageEnvelope message, Headers headers) {
    TableName target = requireNonNull(tables.get(message.table())).target();
    headers.add(FlatMessageHeaders.OP, new byte[] {message.op()});
    headers.add(FlatMessageHeaders.SCHEMA, target.schema().getBytes(UTF_8));
    headers.add(FlatMessageHeaders.TABLE, target.name().getBytes(UTF_8));
    if (message.position() instanceof Lsn lsn) {
      String position = "0x" + HexFormat.of().withUpperCase().formatHex(lsn.bytes());
      headers.add(FlatMessageHeaders.POSITION, position.getBytes(UTF_8));
    }
    if (message.commitMillis() > 0) {
      String millis = String.valueOf(message.commitMillis());
      headers.add(FlatMessageHeaders.COMMIT_MILLIS, millis.getBytes(UTF_8));
    }
  }
}
