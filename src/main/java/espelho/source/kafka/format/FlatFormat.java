package espelho.source.kafka.format;

import espelho.connector.kafka.FlatMessageHeaders;
import espelho.model.KafkaOffset;
import espelho.model.Op;
import espelho.model.SourceEvent;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;

/** Headers {@code op}, {@code schema} and {@code table}; the key and the row as flat JSON. */
final class FlatFormat implements MessageFormat {
  private static final String HEADERS_REMEDY =
      "A flat message needs the headers op, schema and table, each with one value. Correct its"
          + " producer, or set source.format if the topic has another format.";

  private static final int MILLIS_DIGITS = 13;

  private final MessageRouter tables;

  FlatFormat(MessageRouter tables) {
    this.tables = tables;
  }

  @Override
  public List<SourceEvent> eventsOf(ConsumerRecord<byte[], byte[]> message, KafkaOffset position) {
    byte[] op = null;
    byte[] schema = null;
    byte[] table = null;
    long millis = Math.max(0, message.timestamp());
    for (Header header : message.headers()) {
      switch (header.key()) {
        case FlatMessageHeaders.OP -> op = single(op, header);
        case FlatMessageHeaders.SCHEMA -> schema = single(schema, header);
        case FlatMessageHeaders.TABLE -> table = single(table, header);
        case FlatMessageHeaders.COMMIT_MILLIS -> millis = millis(header.value(), millis);
        default -> {}
      }
    }
    if (op == null || schema == null || table == null) {
      String missing =
          (op == null ? " op" : "")
              + (schema == null ? " schema" : "")
              + (table == null ? " table" : "");
      throw new BadMessageException(
          "it has no header " + missing.strip().replace(" ", " and no header "), HEADERS_REMEDY);
    }
    Optional<MessageEncoder> mapped = tables.find(schema, table);
    if (mapped.isEmpty()) {
      return List.of();
    }
    return List.of(mapped.get().change(op(op), message.key(), message.value(), position, millis));
  }

  /** A header without a value counts as absent; one that is repeated must say the same. */
  static byte @Nullable [] single(byte @Nullable [] earlier, Header header) {
    byte[] value = header.value();
    if (value == null || value.length == 0) {
      return earlier;
    }
    if (earlier != null && !Arrays.equals(earlier, value)) {
      throw new BadMessageException(
          "its header " + header.key() + " is repeated with different values",
          "Correct its producer.");
    }
    return value;
  }

  /** The header is optional, so one that is not a time is no reason to refuse the row. */
  private static long millis(byte @Nullable [] digits, long fallback) {
    if (digits == null || digits.length > MILLIS_DIGITS) {
      return fallback;
    }
    long millis = 0;
    for (byte digit : digits) {
      if (digit < '0' || digit > '9') {
        return fallback;
      }
      millis = millis * 10 + digit - '0';
    }
    return millis > 0 ? millis : fallback;
  }

  private static Op op(byte[] code) {
    return switch (code.length == 1 ? code[0] : 0) {
      case 'r' -> Op.READ;
      case 'c' -> Op.CREATE;
      case 'u' -> Op.UPDATE;
      case 'd' -> Op.DELETE;
      default ->
          throw new BadMessageException(
              "its header op is none of r, c, u and d",
              "Correct its producer, or translate the header with format: custom.");
    };
  }
}
