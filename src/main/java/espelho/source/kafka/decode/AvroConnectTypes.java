package espelho.source.kafka.decode;

import espelho.model.ColumnType;
import espelho.source.kafka.avro.AvroLogicalTypes;
import espelho.source.kafka.avro.AvroTranscoder.Conversion;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.avro.Schema;
import org.jspecify.annotations.Nullable;

/** Reads the Kafka Connect types that a converter has noted in an Avro schema. */
final class AvroConnectTypes {
  private static final ColumnType TEXT = new ColumnType("text", "text", -1, false, null);

  private AvroConnectTypes() {}

  /** The types of the row's fields. */
  static Map<String, ConnectType> columnsOf(Schema schema, MessagePart part) {
    Map<String, ConnectType> columns = new HashMap<>();
    for (Schema.Field field : fieldsOf(schema)) {
      if (part != MessagePart.ENVELOPE) {
        columns.put(field.name(), typeOf(field.schema()));
      } else if (MessagePart.IMAGES.contains(field.name())) {
        columns.putAll(columnsOf(field.schema(), MessagePart.ROW));
      }
    }
    return columns;
  }

  /** For {@code format: debezium}, which converts Connect's types itself, as it does in JSON. */
  static @Nullable Conversion exceptConnectTypes(Schema schema) {
    return isConnectType(schema) ? null : AvroLogicalTypes.of(schema);
  }

  /** For the other formats, whose rows are plain JSON. */
  static @Nullable Conversion toPlainJson(Schema schema) {
    Conversion standard = AvroLogicalTypes.of(schema);
    if (standard != null || !isConnectType(schema)) {
      return standard;
    }
    ConnectType type = typeOf(schema);
    // Bits have no text without the length of their target column.
    if (type.logical().equals("Bits")) {
      return null;
    }
    return (value, out) -> {
      String text = DebeziumLogicalTypes.text(type.logical(), type.scale(), value, TEXT);
      if (text != null) {
        out.string(text);
      } else {
        out.copy(value);
      }
    };
  }

  private static boolean isConnectType(Schema schema) {
    return !ConnectType.logicalName(connectName(schema)).isEmpty();
  }

  private static ConnectType typeOf(Schema optional) {
    Schema schema = withoutNull(optional);
    Object scale =
        schema.getObjectProp("connect.parameters") instanceof Map<?, ?> parameters
            ? parameters.get("scale")
            : schema.getObjectProp("scale");
    boolean converted = exceptConnectTypes(schema) != null;
    return ConnectType.of(
        converted ? "string" : physicalName(schema),
        connectName(schema),
        String.valueOf(scale),
        schema.getType() == Schema.Type.ARRAY ? typeOf(schema.getElementType()) : null);
  }

  private static String physicalName(Schema schema) {
    return switch (schema.getType()) {
      case BYTES, FIXED -> "bytes";
      case INT -> "int32";
      case LONG -> "int64";
      case RECORD -> "struct";
      case ENUM -> "string";
      default -> schema.getType().getName();
    };
  }

  /** A converter may give a struct's name only as the record's own. */
  private static String connectName(Schema schema) {
    String own = schema.getType() == Schema.Type.RECORD ? schema.getFullName() : "";
    return Objects.requireNonNullElse(schema.getProp("connect.name"), own);
  }

  private static List<Schema.Field> fieldsOf(Schema optional) {
    Schema schema = withoutNull(optional);
    return schema.getType() == Schema.Type.RECORD ? schema.getFields() : List.of();
  }

  private static Schema withoutNull(Schema schema) {
    List<Schema> branches =
        schema.isUnion()
            ? schema.getTypes().stream().filter(each -> each.getType() != Schema.Type.NULL).toList()
            : List.of();
    return branches.size() == 1 ? branches.get(0) : schema;
  }
}
