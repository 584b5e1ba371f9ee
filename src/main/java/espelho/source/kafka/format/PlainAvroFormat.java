package espelho.source.kafka.format;

import espelho.config.KafkaEncoding;
import espelho.encode.bytes.BadMessageException;
import espelho.encode.json.JsonSlice;
import espelho.model.SourceEvent;
import espelho.source.kafka.avro.AvroFrame;
import espelho.source.kafka.decode.AvroPartDecoder;
import espelho.source.kafka.decode.DecodedPart;
import espelho.source.kafka.decode.MessagePart;
import espelho.source.kafka.decode.PartDecoders;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Gives a format that reads plain JSON each message with its Avro key and value rewritten. */
final class PlainAvroFormat implements MessageFormat {
  private static final byte[] EMPTY = {};

  private final MessageFormat format;
  private final AvroPartDecoder keys;
  private final AvroPartDecoder values;

  /** The false id in the last key that was a long. Neighbouring longs have the same one. */
  private int lastFalseId;

  private PlainAvroFormat(MessageFormat format, KafkaEncoding.Avro encoding) {
    this.format = format;
    keys = PartDecoders.plain(encoding, MessagePart.KEY);
    values = PartDecoders.plain(encoding, MessagePart.ROW);
  }

  /** The format itself if the encoding is JSON. */
  static MessageFormat around(KafkaEncoding encoding, MessageFormat format) {
    return encoding instanceof KafkaEncoding.Avro avro ? new PlainAvroFormat(format, avro) : format;
  }

  @Override
  public List<SourceEvent> eventsOf(ReceivedMessage message) {
    byte[] value = json(values, message.value());
    return format.eventsOf(message.with(key(message), value));
  }

  @Override
  public void partitionsAssigned() {
    format.partitionsAssigned();
  }

  @Override
  public void close() {
    format.close();
  }

  /** Kafka's LongSerializer also starts with a zero byte. Such a key only chooses the partition. */
  private byte @Nullable [] key(ReceivedMessage message) {
    byte[] key = message.key();
    if (key == null || key.length != Long.BYTES || message.isTombstone()) {
      return json(keys, key);
    }
    try {
      return AvroFrame.isFramed(key) && AvroFrame.schemaId(key) == lastFalseId
          ? key
          : json(keys, key);
    } catch (BadMessageException notAvro) {
      lastFalseId = AvroFrame.schemaId(key);
      return key;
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
