package espelho.source.kafka.decode;

import static espelho.source.kafka.avro.AvroLogicalTypes.LONGEST_DECIMAL_BYTES;

import espelho.encode.json.JsonSlice;
import espelho.model.ColumnType;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Base64;
import java.util.HexFormat;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Converts values of Debezium's logical types to the text used in flat messages. The exception for
 * a malformed value may quote it, so callers must not pass it on.
 */
final class DebeziumLogicalTypes {
  /** Pseudo-types for two encodings of bytes that the schema does not declare. */
  static final String HEX = "(hex)";

  static final String URL_SAFE = "(base64-url-safe)";

  private static final int LONGEST_PLAIN_SCALE = 1000;

  private static final Map<String, String> INFINITE_DECIMALS =
      Map.of("POSITIVE_INFINITY", "Infinity", "NEGATIVE_INFINITY", "-Infinity");

  private DebeziumLogicalTypes() {}

  /** The converted text, or null if the value needs no conversion. */
  static @Nullable String text(String logical, int scale, JsonSlice value, ColumnType column) {
    return switch (logical) {
      case "" -> value.isString() ? infinity(value, column) : null;
      // With decimal.format=NUMERIC the converter writes a plain number.
      case "Decimal" -> value.isString() ? decimal(value, scale) : null;
      case "VariableScaleDecimal" ->
          decimal(value.get("value"), Integer.parseInt(value.get("scale").text()));
      case "Bits" -> bits(value, column);
      case "Geometry", "Geography", "Point", "Circle", "Line" -> DebeziumShapes.text(value, column);
      case HEX -> Base64.getEncoder().encodeToString(HexFormat.of().parseHex(value.text()));
      case URL_SAFE ->
          Base64.getEncoder().encodeToString(Base64.getUrlDecoder().decode(value.text()));
      default -> DebeziumTimes.text(logical, value, column);
    };
  }

  /** Infers the logical type of a struct without a schema from its fields and its target column. */
  static String inferFromFields(JsonSlice struct, ColumnType column) {
    return switch (column.name()) {
      case "numeric", "float4", "float8", "int2", "int4", "int8" -> "VariableScaleDecimal";
      case "geometry", "geography", "bytea", "point", "box", "lseg", "path", "polygon" ->
          "Geometry";
      case "circle" -> "Circle";
      case "line" -> "Line";
      case "date", "time", "timetz", "timestamp", "timestamptz", "interval" ->
          struct.get("hours").exists() ? "StructuredDuration" : "StructuredTimestamp";
      default -> "";
    };
  }

  /** The words of {@code decimal.handling.mode=string}. Its {@code NAN} needs no conversion. */
  private static @Nullable String infinity(JsonSlice string, ColumnType column) {
    return switch (column.name()) {
      case "numeric", "float4", "float8" -> INFINITE_DECIMALS.get(string.text());
      default -> null;
    };
  }

  private static String decimal(JsonSlice unscaled, int scale) {
    byte[] bytes = bytes(unscaled);
    if (bytes.length > LONGEST_DECIMAL_BYTES) {
      throw new ArithmeticException();
    }
    BigDecimal number = new BigDecimal(new BigInteger(bytes), scale);
    return Math.abs((long) scale) <= LONGEST_PLAIN_SCALE
        ? number.toPlainString()
        : number.toString();
  }

  /** Little-endian. Leading zeros are not sent, so only a fixed-width column can restore them. */
  private static @Nullable String bits(JsonSlice value, ColumnType column) {
    if (column.name().equals("bytea")) {
      return null;
    }
    byte[] little = bytes(value);
    byte[] big = new byte[little.length];
    for (int index = 0; index < big.length; index++) {
      big[index] = little[little.length - 1 - index];
    }
    BigInteger number = new BigInteger(1, big);
    if (big.length > LONGEST_DECIMAL_BYTES || !column.name().matches("bit|int[248]|numeric")) {
      throw new IllegalArgumentException();
    }
    if (!column.name().equals("bit")) {
      return number.toString();
    }
    String digits = number.toString(2);
    return "0".repeat(column.modifier() - digits.length()) + digits;
  }

  static byte[] bytes(JsonSlice base64) {
    if (!base64.isString()) {
      throw new IllegalArgumentException();
    }
    return Base64.getDecoder().decode(base64.text());
  }
}
