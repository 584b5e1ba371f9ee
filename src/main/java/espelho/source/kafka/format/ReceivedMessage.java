package espelho.source.kafka.format;

import espelho.encode.bytes.BadMessageException;
import espelho.model.KafkaOffset;
import espelho.source.kafka.MessageTransform;
import java.util.Arrays;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;

/** A Kafka message and its offset, as the formats and transform plugins see it. */
record ReceivedMessage(ConsumerRecord<byte[], byte[]> record, KafkaOffset position)
    implements MessageTransform.Message {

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
