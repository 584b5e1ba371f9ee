package espelho.source.kafka.decode;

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
final class ConnectEnvelopeParser implements PartDecoder {
  private static final int MAX_CACHED_SCHEMAS = 256;
  private static final int MAX_CACHED_BYTES = 256 << 10;

  /** What a converter may put beside the payload. {@code schemaId} is Apicurio's. */
  private static final Set<String> WRAPPER_MEMBERS = Set.of("payload", "schema", "schemaId");

  /** A message's bytes up to its payload, and the column types that they declare. */
  private record SchemaPrefix(byte[] bytes, Map<String, ConnectType> columns) {}

  private final MessagePart part;
  private final List<SchemaPrefix> recent = new ArrayList<>();

  ConnectEnvelopeParser(MessagePart part) {
    this.part = part;
  }

  @Override
  public DecodedPart read(byte @Nullable [] bytes) {
    if (bytes == null || bytes.length == 0) {
      return DecodedPart.MISSING;
    }
    int brace = bytes.length - 1;
    for (int index = 0; index < recent.size() && bytes[brace] == '}'; index++) {
      SchemaPrefix known = recent.get(index);
      int length = known.bytes().length;
      if (length < brace && Arrays.equals(known.bytes(), 0, length, bytes, 0, length)) {
        Collections.swap(recent, 0, index);
        try {
          return new DecodedPart(
              JsonSlice.parse(bytes, length, brace, part.word()), known.columns());
        } catch (BadMessageException notJustAPayload) {
          break;
        }
      }
    }
    return parse(bytes);
  }

  private DecodedPart parse(byte[] bytes) {
    JsonSlice whole = JsonSlice.parse(bytes, part.word());
    JsonSlice schema = whole.get("schema");
    JsonSlice payload = whole.get("payload");
    if (!isWrapper(whole, schema, payload)) {
      return new DecodedPart(whole, Map.of());
    }
    Map<String, ConnectType> columns =
        part == MessagePart.ENVELOPE ? rowFields(schema) : ConnectType.fieldsOf(schema);
    if (schema.exists()
        && schema.start() < payload.start()
        && payload.start() <= MAX_CACHED_BYTES) {
      recent.add(0, new SchemaPrefix(Arrays.copyOf(bytes, payload.start()), columns));
      recent.subList(Math.min(recent.size(), MAX_CACHED_SCHEMAS), recent.size()).clear();
    }
    return new DecodedPart(payload, columns);
  }

  /** A row may have a column named payload, so a scalar needs a schema to count as wrapped. */
  private boolean isWrapper(JsonSlice whole, JsonSlice schema, JsonSlice payload) {
    return payload.exists()
        && !schema.isScalar()
        && (schema.isObject()
            || !payload.isScalar()
            || (schema.exists() && part != MessagePart.ROW))
        && whole.children().stream().allMatch(member -> WRAPPER_MEMBERS.contains(member.name()));
  }

  private static Map<String, ConnectType> rowFields(JsonSlice envelope) {
    Map<String, ConnectType> columns = new HashMap<>();
    for (JsonSlice field : envelope.get("fields").children()) {
      if (MessagePart.IMAGES.contains(field.get("field").text())) {
        columns.putAll(ConnectType.fieldsOf(field));
      }
    }
    return columns;
  }
}
