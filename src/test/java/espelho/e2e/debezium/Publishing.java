package espelho.e2e.debezium;

import static espelho.e2e.debezium.ConnectorMode.ADAPTIVE;
import static espelho.e2e.debezium.ConnectorMode.ADAPTIVE_TIME_MICROSECONDS;
import static espelho.e2e.debezium.ConnectorMode.CONNECT;
import static espelho.e2e.debezium.ConnectorMode.ISOSTRING;
import static espelho.e2e.debezium.ConnectorMode.MICROSECONDS;
import static espelho.e2e.debezium.ConnectorMode.NANOSECONDS;
import static espelho.e2e.debezium.ConnectorMode.STRUCTURED;

import espelho.lab.debezium.ConnectorOutput;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The ways in which a connector's records reach Kafka: a converter, perhaps after flattening. */
enum Publishing {
  JSON_WITH_SCHEMAS(Converter.WITH_SCHEMAS),
  PLAIN_JSON(Converter.PLAIN),
  AVRO(Converter.AVRO),
  FIELDS_AND_REWRITE(ADAPTIVE, Converter.WITH_SCHEMAS, "add.fields", "rewrite"),
  FIELDS_AND_TOMBSTONE(STRUCTURED, Converter.WITH_SCHEMAS, "add.fields", "tombstone"),
  FIELDS_AND_DELETE_TO_TOMBSTONE(
      ADAPTIVE_TIME_MICROSECONDS, Converter.PLAIN, "add.fields", "delete-to-tombstone"),
  HEADERS_AND_TOMBSTONE(CONNECT, Converter.PLAIN, "add.headers", "tombstone"),
  HEADERS_AND_REWRITE_WITH_TOMBSTONE(
      MICROSECONDS, Converter.AVRO, "add.headers", "rewrite-with-tombstone"),
  BARE_AND_TOMBSTONE(NANOSECONDS, Converter.AVRO, null, "tombstone"),
  BARE_AND_REWRITE(ISOSTRING, Converter.PLAIN, null, "rewrite"),
  ROUTED(MICROSECONDS, Converter.PLAIN, null, "tombstone"),
  BARE_AND_DROP(ADAPTIVE, Converter.WITH_SCHEMAS, null, "drop");

  /** Unless this is false, the converter and the transform send a column's default for NULL. */
  private static final String REPLACE_NULL = "replace.null.with.default";

  private enum Converter {
    WITH_SCHEMAS,
    PLAIN,
    AVRO
  }

  private final Converter converter;
  private final List<ConnectorMode> modes;
  private final @Nullable Map<String, String> flattening;

  /** The whole envelope, in every mode. */
  Publishing(Converter converter) {
    this.converter = converter;
    modes = List.of(ConnectorMode.values());
    flattening = null;
  }

  /**
   * Flattened, in one mode, since flattening leaves the values alone.
   *
   * @param metadata the setting that adds the operation and the table, or null to add nothing
   */
  Publishing(ConnectorMode mode, Converter converter, @Nullable String metadata, String deletes) {
    this.converter = converter;
    modes = List.of(mode);
    flattening = flattening(metadata, deletes);
  }

  static Stream<Publishing> of(ConnectorMode mode) {
    return Stream.of(values()).filter(publishing -> publishing.modes.contains(mode));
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

  /** Apicurio's converter sends a column's default for NULL, and has no setting against it. */
  boolean loses(String column, String printedValue) {
    return isAvro() && column.startsWith("a_default_") && printedValue.equals(PrintedTable.NULL);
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
        this == ROUTED,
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
