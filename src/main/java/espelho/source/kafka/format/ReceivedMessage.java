package espelho.source.kafka.format;

import espelho.encode.bytes.BadMessageException;
import espelho.model.KafkaOffset;
import espelho.source.kafka.MessageTransform;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;

/** A Kafka message and its offset, as the formats and transform plugins see it. */
record ReceivedMessage(ConsumerRecord<byte[], byte[]> record, KafkaOffset position)
    implements MessageTransform.Message {

  static ReceivedMessage of(ConsumerRecord<byte[], byte[]> record) {
    return new ReceivedMessage(
        record, new KafkaOffset(record.topic(), record.partition(), record.offset()));
  }

  @Override
  public String topic() {
    return record.topic();
  }

  @Override
  public int partition() {
    return record.partition();
  }

  @Override
  public long offset() {
    return record.offset();
  }

  @Override
  public byte @Nullable [] header(String name) {
    Header header = record.headers().lastHeader(name);
    return header == null ? null : header.value();
  }

  @Override
  public byte @Nullable [] key() {
    return record.key();
  }

  @Override
  public byte @Nullable [] value() {
    return record.value();
  }

  /** The message's timestamp, or 0 if it has none. */
  long millis() {
    return Math.max(0, record.timestamp());
  }

  boolean isTombstone() {
    return record.value() == null || record.value().length == 0;
  }

  /** The same message with its key and value in another encoding. */
  ReceivedMessage with(byte @Nullable [] key, byte @Nullable [] value) {
    return new ReceivedMessage(
        new ConsumerRecord<>(
            topic(),
            partition(),
            offset(),
            record.timestamp(),
            record.timestampType(),
            ConsumerRecord.NULL_SIZE,
            ConsumerRecord.NULL_SIZE,
            key,
            value,
            record.headers(),
            record.leaderEpoch()),
        position);
  }

  /** Asks the brokers for the message before this one in its partition. */
  Optional<ReceivedMessage> previous(TopicLookup lookup) {
    List<ReceivedMessage> found = new ArrayList<>();
    lookup.readBackwards(
        position,
        earlier -> {
          found.add(of(earlier));
          return false;
        });
    return found.stream().findFirst();
  }

  /** The value of a header that may be repeated only with that same value. */
  byte @Nullable [] onlyHeader(String name) {
    byte[] found = null;
    for (Header header : record.headers().headers(name)) {
      found = mergeHeader(found, header);
    }
    return found;
  }

  /** Combines a header's occurrences: an empty one counts as absent, and the rest must be equal. */
  static byte @Nullable [] mergeHeader(byte @Nullable [] earlier, Header header) {
    byte[] value = header.value();
    if (value == null || value.length == 0) {
      return earlier;
    }
    if (earlier != null && !Arrays.equals(earlier, value)) {
      throw BadMessageException.byProducer(
          "its header " + header.key() + " is repeated with different values");
    }
    return value;
  }

  /** A plugin may log this object, so it shows no header, key or value. */
  @Override
  public String toString() {
    return position.toString();
  }
}
