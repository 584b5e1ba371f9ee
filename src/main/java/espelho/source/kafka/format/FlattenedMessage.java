package espelho.source.kafka.format;

import espelho.encode.bytes.BadMessageException;
import espelho.encode.json.JsonSlice;
import espelho.source.kafka.decode.DecodedPart;
import java.util.Locale;
import java.util.stream.Stream;

/** A message from Debezium's ExtractNewRecordState, with what that adds as fields or as headers. */
record FlattenedMessage(ReceivedMessage message, DecodedPart row) {
  /** The default of the transformation's add.fields.prefix and add.headers.prefix. */
  static final String PREFIX = "__";

  static boolean hasAddedField(JsonSlice value) {
    return Stream.of("__op", "__table", "__deleted").anyMatch(name -> value.get(name).exists());
  }

  boolean isTombstone() {
    return !row.payload().hasValue();
  }

  /** Debezium's code for the operation. A row that names none is an upsert. */
  String op() {
    String op = text("__op");
    boolean deleted =
        switch (text("__deleted").toLowerCase(Locale.ROOT)) {
          case "true" -> true;
          case "false", "" -> false;
          default ->
              throw BadMessageException.byProducer("its __deleted is neither true nor false");
        };
    if (deleted || (op.isEmpty() && isTombstone())) {
      return "d";
    }
    return op.isEmpty() ? "u" : op;
  }

  /** Empty if the message does not say. */
  String table() {
    return text("__table", "__source_table");
  }

  String schema() {
    return text("__schema", "__source_schema");
  }

  String database() {
    return text("__db", "__source_db");
  }

  JsonSlice commitMillis() {
    return added("__source_ts_ms");
  }

  /** Whether the value is still a whole envelope, whose members would be taken for columns. */
  boolean isEnvelope() {
    JsonSlice value = row.payload();
    return value.get("op").isString() && value.get("source").get("table").isString();
  }

  private String text(String... names) {
    for (String name : names) {
      JsonSlice value = added(name);
      if (value.hasValue()) {
        return value.text();
      }
    }
    return "";
  }

  private JsonSlice added(String name) {
    JsonSlice field = row.payload().get(name);
    if (field.hasValue()) {
      return field;
    }
    // A header is bare text, or JSON if the worker's header.converter is the JsonConverter.
    JsonSlice header = MessagePartSelector.jsonOrText(message.onlyHeader(name));
    return header.isObject() ? header.get("payload") : header;
  }
}
