package espelho.source.kafka.decode;

import espelho.config.DebeziumSettings;
import espelho.encode.bytes.BadMessageException;
import espelho.encode.json.FlatJsonBuilder;
import espelho.encode.json.JsonSlice;
import espelho.model.ColumnType;
import espelho.model.TableName;
import java.time.DateTimeException;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;

/**
 * Determines a Debezium value's logical type and converts the value. The type comes from the
 * schema, else from the settings, else from the value's form if that is unambiguous. It never
 * guesses.
 */
public final class DebeziumValues {
  private static final Pattern BASE64 = Pattern.compile("[A-Za-z0-9+/]++={0,2}");
  private static final Pattern LOWER_HEX = Pattern.compile("[0-9a-f]++");

  private final TableName table;
  private final DebeziumSettings settings;
  private final boolean sourceIsInUtc;
  private final Map<String, ConnectType> declared = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);

  public DebeziumValues(TableName table, DebeziumSettings settings, ZoneId sourceTimeZone) {
    this.table = table;
    sourceIsInUtc = sourceTimeZone.normalized().equals(ZoneOffset.UTC);
    this.settings = settings;
    for (DebeziumSettings.FieldType type : settings.fieldTypes()) {
      ConnectType asConnect = new ConnectType("", type.type(), type.scale(), null);
      fieldOf(type, table).ifPresent(field -> declared.put(field, asConnect));
    }
  }

  /** The field that a {@code field_types} entry names, if it belongs to this table. */
  public static Optional<String> fieldOf(DebeziumSettings.FieldType type, TableName table) {
    String prefix = table + ".";
    return type.path().regionMatches(true, 0, prefix, 0, prefix.length())
        ? Optional.of(type.path().substring(prefix.length()))
        : Optional.empty();
  }

  /** Writes a field's value in its flat message form. */
  public void write(JsonSlice field, ConnectType schema, ColumnType column, FlatJsonBuilder out) {
    ConnectType type =
        schema.element().logical().isEmpty() ? declared.getOrDefault(field.name(), schema) : schema;
    try {
      write(field.name(), field, type, column, out);
    } catch (IllegalArgumentException | ArithmeticException | DateTimeException quotingTheValue) {
      String reason =
          "the field %s is not a valid value of its type for a column of type %s"
              .formatted(path(field.name()), column.declared());
      throw isTypedBySettings(field.name(), schema, column)
          ? BadMessageException.bySettings(
              reason,
              "Check field_types and the modes under source.debezium against the connector's, and the target column's type.")
          : new BadMessageException(reason, "Check the target column's type, and the producer.");
    }
  }

  private boolean isTypedBySettings(String field, ConnectType schema, ColumnType column) {
    String name = Objects.requireNonNullElse(column.element(), column).name();
    return schema.element().logical().isEmpty()
        && (declared.containsKey(field)
            || (name.equals("bytea") && !settings.binaryHandlingMode().isEmpty())
            || (name.startsWith("time") && !settings.timePrecisionMode().isEmpty()));
  }

  private void write(
      String field, JsonSlice value, ConnectType type, ColumnType column, FlatJsonBuilder out) {
    if (value.isArray() && (column.element() != null || type.items() != null)) {
      out.literal("[");
      ColumnType elementColumn = Objects.requireNonNullElse(column.element(), column);
      String separator = "";
      for (JsonSlice element : value.children()) {
        out.literal(separator);
        write(field, element, type.element(), elementColumn, out);
        separator = ",";
      }
      out.literal("]");
      return;
    }
    String logical = "";
    if (value.hasValue()) {
      logical = type.logical().isEmpty() ? infer(field, value, type, column) : type.logical();
    }
    String converted = DebeziumLogicalTypes.text(logical, type.scale(), value, column);
    if (converted != null) {
      out.string(converted);
    } else {
      out.copy(value);
    }
  }

  /** Infers the logical type of a value that declares none; empty if it needs no conversion. */
  private String infer(String field, JsonSlice value, ConnectType type, ColumnType column) {
    if (value.isString() && column.name().equals("bytea") && !type.physical().equals("bytes")) {
      return binary(field, value.text());
    }
    if (type.hasSchema()) {
      return "";
    }
    if (value.isObject()) {
      return DebeziumLogicalTypes.inferFromFields(value, column);
    }
    if (value.isInteger()) {
      return integer(field, value, column);
    }
    if (!value.isString()) {
      return "";
    }
    return switch (column.name()) {
      case "numeric", "money", "float4", "float8", "int2", "int4", "int8" ->
          decimal(field, value.text());
      case "date" -> "IsoDate";
      case "timestamp", "timestamptz" -> timestamp(field, value.text(), column);
      case "bit", "varbit" -> "Bits";
      default -> "";
    };
  }

  private String integer(String field, JsonSlice value, ColumnType column) {
    String mode = settings.timePrecisionMode();
    String unit =
        switch (mode) {
          case "connect" -> "";
          case "microseconds" -> "Micro";
          case "nanoseconds" -> "Nano";
          case "adaptive_time_microseconds" -> column.name().equals("time") ? "Micro" : null;
          default -> null;
        };
    return switch (column.name()) {
      case "date" -> {
        // Every mode counts dates in days. A number outside these years is something else, such as
        // 20260131.
        if (!DebeziumTimes.isOrdinaryDay(Long.parseLong(value.text()))) {
          String what = "an integer that is no likely count of days";
          throw ambiguous(field, what, "Date or a kind of Timestamp", "");
        }
        yield "Date";
      }
      case "time", "timetz", "timestamp", "timestamptz" -> {
        String kind = column.name().startsWith("timestamp") ? "Timestamp" : "Time";
        if (unit == null) {
          throw ambiguous(
              field,
              "an integer that could count milli-, micro- or nanoseconds",
              kind + ", Micro" + kind + " or Nano" + kind,
              ", or set time_precision_mode if the connector's has one unit for all columns");
        }
        yield unit + kind;
      }
      case "interval" ->
          throw ambiguous(
              field, "an integer of unknown unit", "MicroDuration or a kind of Time", "");
      default -> "";
    };
  }

  private String timestamp(String field, String text, ColumnType column) {
    if (DebeziumTimes.infinityOf(text).isPresent()) {
      return "IsoTimestamp";
    }
    // In isostring mode local times also end in Z: ambiguous, unless the source is in UTC.
    if (column.name().equals("timestamptz")
        && !sourceIsInUtc
        && settings.timePrecisionMode().equals("isostring")
        && text.endsWith("Z")) {
      throw ambiguous(
          field,
          "a time that could be in UTC or in source_time_zone",
          "ZonedTimestamp if the source's type has a zone, or else IsoTimestamp",
          "");
    }
    return "";
  }

  /** Rejects digits that could also be a decimal's bytes: even 1234 is valid base64. */
  private String decimal(String field, String text) {
    String mode = settings.decimalHandlingMode();
    boolean plain = mode.equals("string") || mode.equals("double") || text.equals("Infinity");
    if (!plain && text.length() % 4 == 0 && BASE64.matcher(text).matches()) {
      throw ambiguous(
          field,
          "a string that could be a decimal's bytes, whose scale is unknown",
          "Decimal(SCALE)",
          ", or set decimal_handling_mode: string if the connector has that");
    }
    return "";
  }

  private String binary(String field, String text) {
    String mode = settings.binaryHandlingMode();
    if (mode.isEmpty() && text.length() % 2 == 0 && LOWER_HEX.matcher(text).matches()) {
      throw BadMessageException.bySettings(
          "the field " + path(field) + " could be base64 or hexadecimal",
          "Set binary_handling_mode under source.debezium to the connector's, which is bytes by default.");
    }
    return switch (mode) {
      case "hex" -> DebeziumLogicalTypes.HEX;
      case "base64-url-safe" -> DebeziumLogicalTypes.URL_SAFE;
      default -> "";
    };
  }

  private BadMessageException ambiguous(
      String field, String what, String types, String alternative) {
    return BadMessageException.bySettings(
        "it has no schema, and the field " + path(field) + " is " + what,
        "Under source.debezium, give %s its type in field_types (%s)%s."
            .formatted(path(field), types, alternative));
  }

  private String path(String field) {
    return table + "." + BadMessageException.printable(field);
  }
}
