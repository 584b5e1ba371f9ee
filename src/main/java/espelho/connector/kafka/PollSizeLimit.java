package espelho.connector.kafka;

import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.common.errors.SerializationException;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.serialization.Deserializer;
import org.jspecify.annotations.Nullable;

/**
 * Limits a consumer's polls by their decompressed size, for which Kafka has no setting.
 *
 * <p>This relies on undocumented behaviour of the consumer, which {@code PollSizeLimitIT} checks:
 * it decompresses one message at a time, and if a deserializer throws, it returns the messages so
 * far and offers the same message to the next poll.
 */
public final class PollSizeLimit {
  public static final long BYTES = 4 << 20;

  private static final String PROPERTY = "espelho.poll.limit";

  /** Approximate heap overhead of a message or a header. */
  private static final int OVERHEAD_BYTES = 128;

  private long allowed;
  private long polled;
  private @Nullable Headers admitted;

  public static long sizeOf(ConsumerRecord<byte[], byte[]> message) {
    return sizeOf(message.headers())
        + Math.max(0, message.serializedKeySize())
        + Math.max(0, message.serializedValueSize());
  }

  /** Makes a consumer that is created from these properties obey this limit. Returns them. */
  public Properties applyTo(Properties properties) {
    properties.put(PROPERTY, this);
    properties.put("key.deserializer", LimitingDeserializer.class.getName());
    properties.put("value.deserializer", LimitingDeserializer.class.getName());
    return properties;
  }

  /** The last message may exceed the limit, so that a message of any size can be read. */
  public ConsumerRecords<byte[], byte[]> poll(
      Consumer<byte[], byte[]> consumer, Duration timeout, long bytes) {
    allowed = bytes;
    polled = 0;
    try {
      ConsumerRecords<byte[], byte[]> messages = consumer.poll(timeout);
      for (ConsumerRecord<byte[], byte[]> message : messages) {
        // No deserializer sees a message that has only headers.
        if (message.key() == null && message.value() == null) {
          polled += sizeOf(message);
        }
      }
      return messages;
    } finally {
      admitted = null;
    }
  }

  /** The size of what the last poll returned. */
  public long polledBytes() {
    return polled;
  }

  private void admit(Headers headers, int bytes) {
    // A key and its value share one headers object, and are admitted together.
    if (headers != admitted) {
      if (polled >= allowed) {
        throw new SerializationException("The poll is full. This message opens the next one.");
      }
      admitted = headers;
      polled += sizeOf(headers);
    }
    polled += bytes;
  }

  private static long sizeOf(Headers headers) {
    long bytes = OVERHEAD_BYTES;
    for (Header header : headers) {
      byte[] value = header.value();
      bytes += OVERHEAD_BYTES + header.key().length() + (value == null ? 0 : value.length);
    }
    return bytes;
  }

  /** Enforces the limit. Public, since the consumer instantiates it by name. */
  public static final class LimitingDeserializer implements Deserializer<byte[]> {
    private @Nullable PollSizeLimit limit;

    @Override
    public void configure(Map<String, ?> properties, boolean isKey) {
      limit = (PollSizeLimit) properties.get(PROPERTY);
    }

    @Override
    public byte[] deserialize(String topic, byte[] data) {
      return data;
    }

    @Override
    public byte[] deserialize(String topic, Headers headers, ByteBuffer data) {
      Objects.requireNonNull(limit).admit(headers, data.remaining());
      byte[] bytes = new byte[data.remaining()];
      data.get(data.position(), bytes);
      return bytes;
    }
  }
}
