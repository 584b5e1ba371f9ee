package espelho.source.kafka.format;

import espelho.encode.bytes.BadMessageException;
import espelho.encode.json.JsonSlice;
import espelho.model.KafkaOffset;
import espelho.source.kafka.decode.DecodedPart;
import espelho.source.kafka.decode.PartDecoder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One change event, from an envelope or from a flattened message. */
final class DebeziumEvent {
  /**
   * The field that Debezium's topic router adds to a key, and the spelling of it that release 0.1.0
   * knew.
   */
  private static final List<String> ROUTED_FROM =
      List.of("__dbz__physicalTableIdentifier", "__dbzPhysicalTableIdentifier");

  /** How Kafka Connect's StringConverter starts a key that has fields. */
  private static final byte[] PRINTED_STRUCT = "Struct{".getBytes(StandardCharsets.US_ASCII);

  /** What identifies a transaction in each connector's {@code source}, the most exact first. */
  private static final List<String> TRANSACTION_FIELDS =
      List.of("txId", "commit_lsn", "gtid", "ts_ms");

  /**
   * @param op Debezium's code
   * @param source the envelope's member of that name; missing if the message is flattened
   */
  record Content(String op, DecodedPart before, DecodedPart after, JsonSlice source) {}

  private final ReceivedMessage message;
  private final PartDecoder keys;
  private final Content content;
  private final long millis;
  private @Nullable DecodedPart key;
  private @Nullable List<JsonSlice> keyFields;

  /** {@code committed} is the source's time, which may be missing. */
  DebeziumEvent(ReceivedMessage message, PartDecoder keys, Content content, JsonSlice committed) {
    this.message = message;
    this.keys = keys;
    this.content = content;
    // From a header, the digits are text.
    millis = FlatFormat.millis(committed.text().getBytes(StandardCharsets.UTF_8), message.millis());
  }

  String op() {
    return content.op;
  }

  DecodedPart before() {
    return content.before;
  }

  DecodedPart after() {
    return content.after;
  }

  KafkaOffset position() {
    return message.position();
  }

  long millis() {
    return millis;
  }

  /** Missing if it cannot be read. That of a flattened message may be one value, as bare text. */
  DecodedPart key() {
    if (key == null) {
      key = readKey();
    }
    return key;
  }

  private DecodedPart readKey() {
    byte[] bytes = message.key();
    if (bytes == null || Arrays.mismatch(bytes, PRINTED_STRUCT) == PRINTED_STRUCT.length) {
      return DecodedPart.MISSING;
    }
    try {
      return keys.read(bytes);
    } catch (BadMessageException unreadable) {
      if (unreadable.blamesSettings()) {
        throw unreadable;
      }
      return isFlattened() && JsonSlice.isText(bytes)
          ? new DecodedPart(JsonSlice.ofText(bytes), Map.of())
          : DecodedPart.MISSING;
    }
  }

  /** The columns of the source's own key, as far as the message's key shows them. */
  List<JsonSlice> keyFields() {
    if (keyFields == null) {
      keyFields = fieldsOfKey(key().payload());
    }
    return keyFields;
  }

  /** The name of a key's topic before routing; missing if it was not routed. */
  static JsonSlice routedFrom(JsonSlice key) {
    return ROUTED_FROM.stream()
        .map(key::get)
        .filter(JsonSlice::exists)
        .findFirst()
        .orElse(JsonSlice.MISSING);
  }

  static List<JsonSlice> fieldsOfKey(JsonSlice fields) {
    List<JsonSlice> columns = new ArrayList<>(fields.isObject() ? fields.children() : List.of());
    columns.removeIf(field -> ROUTED_FROM.contains(field.name()));
    return columns;
  }

  /**
   * Whether the message's key can be the source's own: the row has its values, and an update leaves
   * them alone. Debezium sends a change of its key as a delete and an insert, so any other key was
   * made by a transformation.
   */
  boolean keepsKey() {
    List<JsonSlice> images =
        Stream.of(before(), after()).map(DecodedPart::payload).filter(JsonSlice::isObject).toList();
    return keyFields().stream()
        .allMatch(
            field ->
                images.stream().allMatch(image -> image.get(field.name()).hasSameBytes(field)));
  }

  boolean isFlattened() {
    return !content.source.exists();
  }

  boolean mayBeFromPostgres() {
    return isFlattened() || content.source.get("connector").text().equals("postgresql");
  }

  boolean isFromIncrementalSnapshot() {
    return content.source.get("snapshot").text().equals("incremental");
  }

  /** The same text for all events of one transaction; empty if the event does not tell. */
  String transaction() {
    return TRANSACTION_FIELDS.stream()
        .map(content.source::get)
        .filter(JsonSlice::hasValue)
        .findFirst()
        .map(JsonSlice::text)
        .orElse("");
  }

  /** Whether a value is a heartbeat, a transaction's beginning or end, or a schema change. */
  static boolean isMetadata(JsonSlice payload) {
    return (payload.children().size() == 1 && payload.get("ts_ms").exists())
        || (payload.get("event_count").exists()
            && List.of("BEGIN", "END").contains(payload.get("status").text()))
        || (payload.get("source").isObject()
            && (payload.get("ddl").exists() || payload.get("tableChanges").exists()));
  }
}
