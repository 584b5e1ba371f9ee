package espelho.source.kafka.format;

import espelho.encode.bytes.BadMessageException;
import espelho.encode.json.JsonSlice;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Extracts the payload and column types from the output of Kafka Connect's JsonConverter. The
 * schema is most of each message and rarely changes, so a known one is matched by its bytes instead
 * of being parsed again.
 */
final class ConnectEnvelopeParser {
  private static final int MAX_CACHED_SCHEMAS = 256;
  private static final int MAX_CACHED_BYTES = 256 << 10;

  /** {@code columns} has the types of a row's fields; it is empty without a schema. */
  record Document(JsonSlice payload, Map<String, ConnectType> columns) {
    static final Document MISSING = new Document(JsonSlice.MISSING, Map.of());
  }

  /** A message's bytes up to its payload, and the column types that they declare. */
  private record SchemaPrefix(byte[] bytes, Map<String, ConnectType> columns) {}

  private final String part;
  private final List<SchemaPrefix> recent = new ArrayList<>();

  /** {@code part} is the part of each message that it reads: "key" or "value". */
  ConnectEnvelopeParser(String part) {
    this.part = part;
  }

  Document read(byte @Nullable [] bytes) {
    if (bytes == null || bytes.length == 0) {
      return Document.MISSING;
    }
    int brace = bytes.length - 1;
    for (int index = 0; index < recent.size() && bytes[brace] == '}'; index++) {
      SchemaPrefix known = recent.get(index);
      int length = known.bytes().length;
      if (length < brace && Arrays.equals(known.bytes(), 0, length, bytes, 0, length)) {
        Collections.swap(recent, 0, index);
        try {
          return new Document(JsonSlice.parse(bytes, length, brace, part), known.columns());
        } catch (BadMessageException notJustAPayload) {
          break;
        }
      }
    }
    return parse(bytes);
  }

  private Document parse(byte[] bytes) {
    JsonSlice whole = JsonSlice.parse(bytes, part);
    JsonSlice schema = whole.get("schema");
    JsonSlice payload = whole.get("payload");
    if (whole.children().size() != 2
        || !payload.exists()
        || !schema.exists()
        || schema.isScalar()) {
      return new Document(whole, Map.of());
    }
    Map<String, ConnectType> columns =
        part.equals("value") ? rowFields(schema) : ConnectType.fieldsOf(schema);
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
}
