package espelho.source.kafka.format;

import espelho.encode.bytes.BadMessageException;
import espelho.encode.json.JsonSlice;
import espelho.model.SourceEvent;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Gives a format that reads plain JSON each message with its Avro key and value rewritten. */
record PlainAvroFormat(MessageFormat format, AvroPartDecoder keys, AvroPartDecoder values)
    implements MessageFormat {
  private static final byte[] EMPTY = {};

  @Override
  public List<SourceEvent> eventsOf(ReceivedMessage message) {
    byte[] value = json(values, message.value());
    return format.eventsOf(message.with(key(message), value));
  }

  @Override
  public void close() {
    format.close();
  }

  private byte @Nullable [] key(ReceivedMessage message) {
    byte[] key = message.key();
    try {
      return json(keys, key);
    } catch (BadMessageException notAvro) {
      // Kafka's LongSerializer also starts with a zero byte. Such a key only chooses the partition.
      if (key != null && key.length == Long.BYTES && !message.isTombstone()) {
        return key;
      }
      throw notAvro;
    }
  }

  private static byte @Nullable [] json(AvroPartDecoder decoder, byte @Nullable [] bytes) {
    DecodedPart decoded = decoder.read(bytes);
    if (decoded == null) {
      return bytes;
    }
    JsonSlice payload = decoded.payload();
    return payload.hasValue() ? payload.toBytes() : EMPTY;
  }
}
