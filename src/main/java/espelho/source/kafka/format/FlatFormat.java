package espelho.source.kafka.format;

import static espelho.source.kafka.format.ReceivedMessage.mergeHeader;

import espelho.connector.kafka.FlatMessageHeaders;
import espelho.encode.bytes.BadMessageException;
import espelho.model.Op;
import espelho.model.SourceEvent;
import java.util.List;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;

/** Reads flat messages: the headers op, schema and table, and a key and a row in flat JSON. */
record FlatFormat(MessageTableResolver tables) implements MessageFormat {
  private static final String HEADERS_REMEDY =
      "A flat message needs the headers op, schema and table, each with one value. Correct its"
          + " producer, or set source.format if the topic has another format.";

  private static final int MILLIS_DIGITS = 13;

  @Override
  public List<SourceEvent> eventsOf(ReceivedMessage message) {
    byte[] op = null;
    byte[] schema = null;
    byte[] table = null;
    long millis = message.millis();
    for (Header header : message.record().headers()) {
      switch (header.key()) {
        case FlatMessageHeaders.OP -> op = mergeHeader(op, header);
        case FlatMessageHeaders.SCHEMA -> schema = mergeHeader(schema, header);
        case FlatMessageHeaders.TABLE -> table = mergeHeader(table, header);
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
    KafkaRowEncoder mapped = tables.find(schema, table).orElse(null);
    if (mapped == null) {
      return List.of();
    }
    Op parsed = op(op.length == 1 ? op[0] : 0);
    if (parsed == null) {
      throw new BadMessageException(
          "its header op is none of r, c, u and d",
          "Correct its producer, or translate the header with format: custom.");
    }
    return List.of(
        mapped.encodeMessage(parsed, message.key(), message.value(), message.position(), millis));
  }

  /** The source's commit time is optional, so an invalid one is ignored. */
  static long millis(byte @Nullable [] digits, long fallback) {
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

  /** The operation with this one-letter code, or null. */
  static @Nullable Op op(int code) {
    return switch (code) {
      case 'r' -> Op.READ;
      case 'c' -> Op.CREATE;
      case 'u' -> Op.UPDATE;
      case 'd' -> Op.DELETE;
      default -> null;
    };
  }
}
