package espelho.source.kafka.avro;

import espelho.encode.json.JsonSlice;
import espelho.encode.value.JavaValueText;
import espelho.source.kafka.avro.AvroTranscoder.Conversion;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.Base64;
import java.util.UUID;
import java.util.function.Function;
import java.util.function.LongFunction;
import org.apache.avro.Conversions;
import org.apache.avro.LogicalType;
import org.apache.avro.LogicalTypes;
import org.apache.avro.Schema;
import org.jspecify.annotations.Nullable;

/** Converts the logical types of Avro's specification to their form in a flat message. */
public final class AvroLogicalTypes {
  /** Above the size of PostgreSQL's longest numeric, yet small enough to convert quickly. */
  public static final int LONGEST_DECIMAL_BYTES = 64 << 10;

  private AvroLogicalTypes() {}

  /** Null if the type has none, or one that is unknown or needs no conversion. */
  public static @Nullable Conversion of(Schema schema) {
    // Avro's library ignores a decimal without a precision, which would leave its bytes as text.
    if ("decimal".equals(schema.getProp(LogicalType.LOGICAL_TYPE_PROP)) && isBinary(schema)) {
      int scale = schema.getObjectProp("scale") instanceof Integer given ? given : 0;
      return number(bytes -> new BigDecimal(new BigInteger(bytes), scale));
    }
    LogicalType type = LogicalTypes.fromSchemaIgnoreInvalid(schema);
    return switch (type == null ? "" : type.getName()) {
      case "big-decimal" ->
          number(
              bytes ->
                  new Conversions.BigDecimalConversion()
                      .fromBytes(ByteBuffer.wrap(bytes), schema, type));
      case "date" -> counted(LocalDate::ofEpochDay);
      case "time-millis" -> counted(count -> time(Duration.ofMillis(count)));
      case "time-micros" -> counted(count -> time(Duration.of(count, ChronoUnit.MICROS)));
      case "timestamp-millis" -> counted(Instant::ofEpochMilli);
      case "timestamp-micros" -> counted(count -> Instant.EPOCH.plus(count, ChronoUnit.MICROS));
      case "timestamp-nanos" -> counted(Instant.EPOCH::plusNanos);
      case "local-timestamp-millis" -> local(ChronoUnit.MILLIS);
      case "local-timestamp-micros" -> local(ChronoUnit.MICROS);
      case "local-timestamp-nanos" -> local(ChronoUnit.NANOS);
      case "uuid" -> isBinary(schema) ? (value, out) -> out.string(uuid(value)) : null;
      case "duration" -> (value, out) -> out.string(duration(value));
      default -> null;
    };
  }

  private static boolean isBinary(Schema schema) {
    return schema.getType() == Schema.Type.BYTES || schema.getType() == Schema.Type.FIXED;
  }

  private static Conversion number(Function<byte[], BigDecimal> reader) {
    return (value, out) -> {
      byte[] bytes = bytes(value);
      if (bytes.length > LONGEST_DECIMAL_BYTES) {
        throw new ArithmeticException();
      }
      out.decimal(JavaValueText.text(reader.apply(bytes)));
    };
  }

  private static Conversion counted(LongFunction<Object> reader) {
    return (value, out) ->
        out.string(JavaValueText.text(reader.apply(Long.parseLong(value.text()))));
  }

  private static Conversion local(ChronoUnit unit) {
    return counted(
        count -> LocalDateTime.ofInstant(Instant.EPOCH.plus(count, unit), ZoneOffset.UTC));
  }

  private static Object time(Duration sinceMidnight) {
    return sinceMidnight.equals(Duration.ofDays(1))
        ? "24:00:00"
        : LocalTime.ofNanoOfDay(sinceMidnight.toNanos());
  }

  private static String uuid(JsonSlice value) {
    ByteBuffer halves = ByteBuffer.wrap(bytes(value));
    return new UUID(halves.getLong(), halves.getLong()).toString();
  }

  /** Months, days and milliseconds, each unsigned. */
  private static String duration(JsonSlice value) {
    ByteBuffer parts = ByteBuffer.wrap(bytes(value)).order(ByteOrder.LITTLE_ENDIAN);
    return "P%sM%sDT%sS"
        .formatted(
            Integer.toUnsignedLong(parts.getInt()),
            Integer.toUnsignedLong(parts.getInt()),
            BigDecimal.valueOf(Integer.toUnsignedLong(parts.getInt()), 3));
  }

  private static byte[] bytes(JsonSlice base64) {
    return Base64.getDecoder().decode(base64.text());
  }
}
