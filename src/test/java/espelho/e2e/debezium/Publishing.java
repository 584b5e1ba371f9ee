package espelho.e2e.debezium;

import espelho.lab.debezium.ConnectorOutput;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The ways in which a connector's records reach Kafka: a converter, perhaps after flattening. */
enum Publishing {
  JSON_WITH_SCHEMAS(Converter.WITH_SCHEMAS, null),
  PLAIN_JSON(Converter.PLAIN, null),
  AVRO(Converter.AVRO, null),
  FIELDS_AND_REWRITE(Converter.WITH_SCHEMAS, flattening("add.fields", "rewrite")),
  FIELDS_AND_DELETE_TO_TOMBSTONE(Converter.PLAIN, flattening("add.fields", "delete-to-tombstone")),
  HEADERS_AND_TOMBSTONE(Converter.PLAIN, flattening("add.headers", "tombstone")),
  HEADERS_AND_REWRITE_WITH_TOMBSTONE(
      Converter.AVRO, flattening("add.headers", "rewrite-with-tombstone")),
  BARE_AND_TOMBSTONE(Converter.AVRO, flattening(null, "tombstone")),
  BARE_AND_REWRITE(Converter.PLAIN, flattening(null, "rewrite")),
  BARE_AND_DROP(Converter.WITH_SCHEMAS, flattening(null, "drop"));

  /** Unless this is false, the converter and the transform send a column's default for NULL. */
  private static final String REPLACE_NULL = "replace.null.with.default";

  private enum Converter {
    WITH_SCHEMAS,
    PLAIN,
    AVRO
  }

  private final Converter converter;
  private final @Nullable Map<String, String> flattening;

  Publishing(Converter converter, @Nullable Map<String, String> flattening) {
    this.converter = converter;
    this.flattening = flattening;
  }

  /** Every envelope, and one way of flattening. There are as many of those as there are modes. */
  static List<Publishing> of(ConnectorMode mode) {
    List<Publishing> flattened = Stream.of(values()).filter(Publishing::isFlattened).toList();
    return List.of(JSON_WITH_SCHEMAS, PLAIN_JSON, AVRO, flattened.get(mode.ordinal()));
  }

  boolean isFlattened() {
    return flattening != null;
  }

  boolean isAvro() {
    return converter == Converter.AVRO;
  }

  boolean hasSchemas() {
    return converter != Converter.PLAIN;
  }

  /** The tables whose changes it carries in full. */
  List<SourceTable> tables() {
    if (this == BARE_AND_DROP) {
      // It drops deletes.
      return List.of(SourceTable.EVERY_TYPE, SourceTable.TOASTED);
    }
    // Flattening drops truncates, and the old row, which alone has the old primary_key.
    return isFlattened()
        ? List.of(SourceTable.EVERY_TYPE, SourceTable.TOASTED, SourceTable.REKEYED)
        : List.of(SourceTable.values());
  }

  ConnectorOutput output() {
    return new ConnectorOutput(
        name().toLowerCase(Locale.ROOT),
        isAvro(),
        isAvro() ? Map.of() : Map.of("schemas.enable", "" + hasSchemas(), REPLACE_NULL, "false"),
        flattening);
  }

  private static Map<String, String> flattening(@Nullable String metadata, String deletes) {
    Map<String, String> settings = new HashMap<>();
    settings.put("delete.tombstone.handling.mode", deletes);
    settings.put(REPLACE_NULL, "false");
    if (metadata != null) {
      settings.put(metadata, "op,schema,table,source.ts_ms,lsn");
    }
    return settings;
  }
}
