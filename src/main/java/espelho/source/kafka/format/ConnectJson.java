package espelho.source.kafka.format;

import espelho.encode.bytes.BadMessageException;
import espelho.encode.json.JsonSlice;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Extracts the payload and column types from the output of Kafka Connect's JsonConverter. The
 * schema is most of each message and rarely changes, so a known one is matched by its bytes instead
 * of being parsed again.
 */
final class ConnectJson {
  private static final int MAX_CACHED_SCHEMAS = 256;
  private static final int MAX_CACHED_BYTES = 256 << 10;

  /**
   * @param columns the types of a row's fields; empty without a schema
   */
  record Document(JsonSlice payload, Map<String, ConnectType> columns) {}

  /** A message's bytes up to its payload, and the column types that they declare. */
  private record SchemaPrefix(byte[] bytes, Map<String, ConnectType> columns) {}

  private final boolean isValue;
  private final List<SchemaPrefix> recent = new ArrayList<>();

  private ConnectJson(boolean isValue) {
    this.isValue = isValue;
  }

  static ConnectJson forValues() {
    return new ConnectJson(true);
  }

  static ConnectJson forKeys() {
    return new ConnectJson(false);
  }

  Document read(byte @Nullable [] bytes) {
    if (bytes == null || bytes.length == 0) {
      return new Document(JsonSlice.MISSING, Map.of());
    }
    return readWithKnownSchema(bytes).orElseGet(() -> parse(bytes));
  }

  private Optional<Document> readWithKnownSchema(byte[] bytes) {
    int brace = bytes.length - 1;
    for (int index = 0; index < recent.size() && bytes[brace] == '}'; index++) {
      SchemaPrefix known = recent.get(index);
      int length = known.bytes().length;
      if (length < brace && Arrays.equals(known.bytes(), 0, length, bytes, 0, length)) {
        Collections.swap(recent, 0, index);
        try {
          return Optional.of(
              new Document(JsonSlice.parse(bytes, length, brace, partName()), known.columns()));
        } catch (BadMessageException notJustAPayload) {
          return Optional.empty();
        }
      }
    }
    return Optional.empty();
  }

  private Document parse(byte[] bytes) {
    JsonSlice whole = JsonSlice.parse(bytes, partName());
    JsonSlice schema = whole.get("schema");
    JsonSlice payload = whole.get("payload");
    if (whole.children().size() != 2
        || !payload.exists()
        || !schema.exists()
        || schema.isScalar()) {
      return new Document(whole, Map.of());
    }
    Map<String, ConnectType> columns = isValue ? rowFields(schema) : ConnectType.fieldsOf(schema);
    if (schema.start() < payload.start() && payload.start() <= MAX_CACHED_BYTES) {
      recent.add(0, new SchemaPrefix(Arrays.copyOf(bytes, payload.start()), columns));
      recent.subList(Math.min(recent.size(), MAX_CACHED_SCHEMAS), recent.size()).clear();
    }
    return new Document(payload, columns);
  }

  private static Map<String, ConnectType> rowFields(JsonSlice envelope) {
    Map<String, ConnectType> columns = new HashMap<>();
    for (JsonSlice field : envelope.get("fields").children()) {
      if (Set.of("before", "after").contains(field.get("field").text())) {
        columns.putAll(ConnectType.fieldsOf(field));
      }
    }
    return columns;
  }

  private String partName() {
    return isValue ? "value" : "key";
  }
}
