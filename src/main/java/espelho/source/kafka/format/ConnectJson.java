package espelho.source.kafka.format;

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
 * Takes the payload out of what Connect's JSON converter writes. The schema is most of such a
 * message and hardly ever changes, so one that was seen before is recognized by its bytes and not
 * parsed.
 */
final class ConnectJson {
  private static final int REMEMBERED_SCHEMAS = 256;
  private static final int LONGEST_REMEMBERED = 256 << 10;

  /**
   * @param columns the types of a row's fields; empty without a schema
   */
  record Document(JsonSlice payload, Map<String, ConnectType> columns) {}

  /** All that stands before the payload, and what it says. */
  private record Preamble(byte[] bytes, Map<String, ConnectType> columns) {}

  private final boolean envelopes;
  private final List<Preamble> recent = new ArrayList<>();

  private ConnectJson(boolean envelopes) {
    this.envelopes = envelopes;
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
    return recognize(bytes).orElseGet(() -> parse(bytes));
  }

  private Optional<Document> recognize(byte[] bytes) {
    int brace = bytes.length - 1;
    for (int index = 0; index < recent.size() && bytes[brace] == '}'; index++) {
      Preamble known = recent.get(index);
      int length = known.bytes().length;
      if (length < brace && Arrays.equals(known.bytes(), 0, length, bytes, 0, length)) {
        Collections.swap(recent, 0, index);
        try {
          return Optional.of(
              new Document(JsonSlice.parse(bytes, length, brace, what()), known.columns()));
        } catch (BadMessageException notJustAPayload) {
          return Optional.empty();
        }
      }
    }
    return Optional.empty();
  }

  private Document parse(byte[] bytes) {
    JsonSlice whole = JsonSlice.parse(bytes, what());
    JsonSlice schema = whole.get("schema");
    JsonSlice payload = whole.get("payload");
    if (whole.children().size() != 2
        || !payload.exists()
        || !schema.exists()
        || schema.isScalar()) {
      return new Document(whole, Map.of());
    }
    Map<String, ConnectType> columns = envelopes ? rowFields(schema) : ConnectType.fieldsOf(schema);
    if (schema.start() < payload.start() && payload.start() <= LONGEST_REMEMBERED) {
      recent.add(0, new Preamble(Arrays.copyOf(bytes, payload.start()), columns));
      recent.subList(Math.min(recent.size(), REMEMBERED_SCHEMAS), recent.size()).clear();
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

  private String what() {
    return envelopes ? "value" : "key";
  }
}
