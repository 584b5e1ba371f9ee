package espelho.source.kafka.decode;

import espelho.encode.bytes.BadMessageException;
import espelho.encode.json.JsonSlice;
import espelho.encode.json.JsonSliceWriter;
import espelho.source.kafka.avro.AvroFrame;
import espelho.source.kafka.avro.AvroSchemaResolver;
import espelho.source.kafka.avro.AvroTranscoder;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Function;
import org.apache.avro.Schema;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Decodes framed Avro. An id always means the same schema, so each is fetched only once. */
public final class AvroPartDecoder {
  private static final Logger LOG = LoggerFactory.getLogger(AvroPartDecoder.class);
  private static final int MAX_CACHED_SCHEMAS = 4096;

  private record Prepared(AvroTranscoder transcoder, Map<String, ConnectType> columns) {}

  private final AvroSchemaResolver schemas;
  private final MessagePart part;
  private final boolean mixed;
  private final Function<Schema, AvroTranscoder.@Nullable Conversion> conversions;
  private final JsonSliceWriter writer = new JsonSliceWriter();

  /** The least recently used comes first. */
  private final Map<Integer, Prepared> byId = new LinkedHashMap<>(16, 0.75f, true);

  AvroPartDecoder(
      AvroSchemaResolver schemas,
      MessagePart part,
      boolean mixed,
      Function<Schema, AvroTranscoder.@Nullable Conversion> conversions) {
    this.schemas = schemas;
    this.part = part;
    this.mixed = mixed;
    this.conversions = conversions;
  }

  /**
   * Null if the part is to be read as under {@code encoding: json}. Any key may be, since a
   * producer has a serializer of its own for keys.
   */
  public @Nullable DecodedPart read(byte @Nullable [] bytes) {
    if (bytes == null || bytes.length == 0) {
      return null;
    } else if (AvroFrame.isFramed(bytes)) {
      Prepared schema = prepared(AvroFrame.schemaId(bytes));
      return new DecodedPart(schema.transcoder.read(bytes, part.word(), writer), schema.columns);
    } else if (mixed || part == MessagePart.KEY) {
      return null;
    }
    throw JsonSlice.objectOrMissing(bytes).exists()
        ? BadMessageException.bySettings(
            "its value is JSON, but source.encoding is avro",
            "Set encoding: json and remove schema_registry, or set encoding: mixed if the topic has both.")
        : BadMessageException.byProducer(
            "its value does not start as Avro from a schema registry does, with a zero byte and a schema's id");
  }

  private Prepared prepared(int id) {
    Prepared known = byId.get(id);
    if (known == null) {
      Schema schema = schemas.resolve(id);
      LOG.info(
          "Reading {}s with Avro schema {}, {}.",
          part.word(),
          id,
          BadMessageException.printable(schema.getFullName()));
      known =
          new Prepared(
              new AvroTranscoder(schema, conversions), AvroConnectTypes.columnsOf(schema, part));
      if (byId.size() == MAX_CACHED_SCHEMAS) {
        byId.remove(byId.keySet().iterator().next());
      }
      byId.put(id, known);
    }
    return known;
  }
}
