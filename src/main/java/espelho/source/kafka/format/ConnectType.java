package espelho.source.kafka.format;

import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a field of a Kafka Connect schema holds.
 *
 * @param physical such as {@code int64} or {@code bytes}; empty without a schema
 * @param logical the last part of the name of one of Debezium's or Connect's types, or empty
 * @param scale a {@code Decimal}'s
 * @param items an array's
 */
record ConnectType(String physical, String logical, int scale, @Nullable ConnectType items) {
  static final ConnectType UNKNOWN = new ConnectType("", "", 0, null);

  static ConnectType of(JsonSlice schema) {
    String name = schema.get("name").text();
    boolean known =
        name.startsWith("io.debezium.") || name.startsWith("org.apache.kafka.connect.data.");
    String logical = known ? name.substring(name.lastIndexOf('.') + 1) : "";
    String scale = schema.get("parameters").get("scale").text();
    if (logical.equals("Decimal") && !scale.matches("-?\\d{1,9}")) {
      throw new BadMessageException(
          "its schema has a Decimal without a scale", "Correct its producer.");
    }
    JsonSlice items = schema.get("items");
    return new ConnectType(
        schema.get("type").text(),
        logical,
        logical.equals("Decimal") ? Integer.parseInt(scale) : 0,
        items.isObject() ? of(items) : null);
  }

  /** A struct's fields, by name. */
  static Map<String, ConnectType> fieldsOf(JsonSlice struct) {
    Map<String, ConnectType> fields = new HashMap<>();
    struct
        .get("fields")
        .children()
        .forEach(field -> fields.put(field.get("field").text(), of(field)));
    return fields;
  }

  boolean hasSchema() {
    return !physical.isEmpty();
  }

  ConnectType element() {
    return items != null ? items : this;
  }
}
