package espelho.source.kafka.decode;

import espelho.encode.bytes.BadMessageException;
import espelho.encode.json.JsonSlice;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The type of a field in a Kafka Connect schema.
 *
 * @param physical such as {@code int64} or {@code bytes}; empty without a schema
 * @param logical the simple name of a Debezium or Connect logical type, or empty
 * @param scale the scale of a {@code Decimal}
 * @param items the element type of an array
 */
public record ConnectType(String physical, String logical, int scale, @Nullable ConnectType items) {
  public static final ConnectType UNKNOWN = new ConnectType("", "", 0, null);

  static ConnectType of(JsonSlice schema) {
    JsonSlice items = schema.get("items");
    return of(
        schema.get("type").text(),
        schema.get("name").text(),
        schema.get("parameters").get("scale").text(),
        items.isObject() ? of(items) : null);
  }

  /** {@code name} is the schema's full name, and {@code scale} its parameter of that name. */
  static ConnectType of(String physical, String name, String scale, @Nullable ConnectType items) {
    String logical = logicalName(name);
    if (logical.equals("Decimal") && !scale.matches("-?\\d{1,9}")) {
      throw BadMessageException.byProducer("its schema has a Decimal without a scale");
    }
    return new ConnectType(
        physical, logical, logical.equals("Decimal") ? Integer.parseInt(scale) : 0, items);
  }

  /** Empty unless the name is one of Debezium's or Connect's own. */
  static String logicalName(String name) {
    boolean known =
        name.startsWith("io.debezium.") || name.startsWith("org.apache.kafka.connect.data.");
    return known ? name.substring(name.lastIndexOf('.') + 1) : "";
  }

  /** A struct's fields, by name. */
  static Map<String, ConnectType> fieldsOf(JsonSlice struct) {
    Map<String, ConnectType> fields = new HashMap<>();
    for (JsonSlice field : struct.get("fields").children()) {
      fields.put(field.get("field").text(), of(field));
    }
    return fields;
  }

  boolean hasSchema() {
    return !physical.isEmpty();
  }

  ConnectType element() {
    return items != null ? items : this;
  }
}
