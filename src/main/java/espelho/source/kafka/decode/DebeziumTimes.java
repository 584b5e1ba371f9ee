package espelho.source.kafka.decode;

import espelho.encode.json.JsonSlice;
import espelho.model.ColumnType;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeParseException;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Converts Debezium's dates, times and durations to ISO 8601. */
final class DebeziumTimes {
  private static final long FIRST_ORDINARY_DAY = LocalDate.of(-4712, 1, 1).toEpochDay();
  private static final long LAST_ORDINARY_DAY = LocalDate.of(9999, 12, 31).toEpochDay();

  private static final String INFINITY = "infinity";
  private static final String MINUS_INFINITY = "-infinity";

  /** The dates that the PostgreSQL connector sends for infinities. Older ones send the last. */
  private static final Map<LocalDate, String> INFINITE_DATES =
      Map.of(
          LocalDate.of(5_877_611, 6, 21), INFINITY,
          LocalDate.of(-5_877_611, 6, 22), MINUS_INFINITY,
          LocalDate.of(-5_877_611, 6, 21), INFINITY);

  /** Its infinite timestamps: the JDBC driver's constants, as milliseconds or as microseconds. */
  private static final Map<Instant, String> INFINITE_INSTANTS =
      Map.of(
          Instant.ofEpochMilli(9_223_372_036_825_200_000L), INFINITY,
          Instant.ofEpochMilli(-9_223_372_036_832_400_000L), MINUS_INFINITY,
          Instant.ofEpochMilli(9_223_372_036_825_200L), INFINITY,
          Instant.ofEpochMilli(-9_223_372_036_832_400L), MINUS_INFINITY);

  private DebeziumTimes() {}

  static boolean isOrdinaryDay(long day) {
    return (day >= FIRST_ORDINARY_DAY && day <= LAST_ORDINARY_DAY)
        || INFINITE_DATES.keySet().stream().anyMatch(date -> date.toEpochDay() == day);
  }

  /** The infinity that an ISO date or timestamp stands for, if any. */
  static Optional<String> infinityOf(String iso) {
    // Each has a year beyond four digits, which ISO 8601 writes with a sign.
    if (!iso.startsWith("+") && !iso.startsWith("-")) {
      return Optional.empty();
    }
    try {
      return Optional.ofNullable(
          iso.contains("T")
              ? INFINITE_INSTANTS.get(Instant.parse(iso))
              : INFINITE_DATES.get(LocalDate.parse(withoutZ(iso))));
    } catch (DateTimeParseException leftToTheColumnsWriter) {
      return Optional.empty();
    }
  }

  /** Null for any other type, and for a ZonedTime, which needs no conversion. */
  static @Nullable String text(String logical, JsonSlice value, ColumnType column) {
    return switch (logical) {
      case "Date" -> date(count(value));
      case "Time" -> time(Duration.ofMillis(count(value)), column);
      case "MicroTime" -> time(Duration.of(count(value), ChronoUnit.MICROS), column);
      case "NanoTime" -> time(Duration.ofNanos(count(value)), column);
      case "Timestamp" -> timestamp(count(value), ChronoUnit.MILLIS);
      case "MicroTimestamp" -> timestamp(count(value), ChronoUnit.MICROS);
      case "NanoTimestamp" -> timestamp(count(value), ChronoUnit.NANOS);
      case "MicroDuration" -> "PT" + seconds(Duration.of(count(value), ChronoUnit.MICROS));
      case "NanoDuration" -> "PT" + seconds(Duration.ofNanos(count(value)));
      // These have no zone at the source; the Z means nothing.
      case "IsoDate", "IsoTime", "IsoTimestamp" -> withoutZ(iso(value));
      case "ZonedTimestamp" -> iso(value);
      case "StructuredDuration" -> structuredDuration(value, column);
      case "StructuredDate",
          "StructuredTime",
          "StructuredTimestamp",
          "StructuredZonedTime",
          "StructuredZonedTimestamp" ->
          structured(value);
      default -> null;
    };
  }

  private static long count(JsonSlice value) {
    return Long.parseLong(value.text());
  }

  private static String iso(JsonSlice value) {
    if (!value.isString()) {
      throw new IllegalArgumentException();
    }
    String text = value.text();
    return infinityOf(text).orElse(text);
  }

  private static String date(long day) {
    LocalDate date = LocalDate.ofEpochDay(day);
    return INFINITE_DATES.getOrDefault(date, date.toString());
  }

  /** MySQL's TIME may be negative or longer than a day, which only an interval can hold. */
  private static String time(Duration sinceMidnight, ColumnType column) {
    if (column.name().equals("interval")) {
      return "PT" + seconds(sinceMidnight);
    }
    return sinceMidnight.equals(Duration.ofDays(1))
        ? "24:00:00"
        : DateTimeFormatter.ISO_LOCAL_TIME.format(LocalTime.ofNanoOfDay(sinceMidnight.toNanos()));
  }

  /** The source's local time, counted from the epoch as if it were UTC. */
  private static String timestamp(long count, ChronoUnit unit) {
    // The connector clamps an infinity that its unit cannot count.
    if (count == Long.MAX_VALUE || count == Long.MIN_VALUE) {
      return count > 0 ? INFINITY : MINUS_INFINITY;
    }
    Instant instant = Instant.EPOCH.plus(count, unit);
    return INFINITE_INSTANTS.getOrDefault(instant, withoutZ(instant.toString()));
  }

  private static String seconds(Duration length) {
    BigDecimal seconds =
        BigDecimal.valueOf(length.getSeconds()).add(BigDecimal.valueOf(length.getNano(), 9));
    return seconds.stripTrailingZeros().toPlainString() + "S";
  }

  private static String withoutZ(String text) {
    return text.endsWith("Z") ? text.substring(0, text.length() - 1) : text;
  }

  private static String structured(JsonSlice value) {
    JsonSlice special = value.get("specialValue");
    if (special.hasValue()) {
      return switch (special.text()) {
        case "POSITIVE_INFINITY" -> INFINITY;
        case "NEGATIVE_INFINITY" -> MINUS_INFINITY;
        default -> throw new IllegalArgumentException();
      };
    }
    List<String> parts = new ArrayList<>();
    if (value.get("year").hasValue()) {
      parts.add(
          LocalDate.of(part(value, "year"), part(value, "month"), part(value, "day")).toString());
    }
    if (value.get("hour").hasValue()) {
      String clock =
          String.format(
              Locale.ROOT,
              "%02d:%02d:%02d.%09d",
              part(value, "hour"),
              part(value, "minute"),
              part(value, "second"),
              part(value, "nanos"));
      boolean zoned = value.get("offsetSeconds").hasValue();
      parts.add(clock + (zoned ? ZoneOffset.ofTotalSeconds(part(value, "offsetSeconds")) : ""));
    }
    return String.join("T", parts);
  }

  private static String structuredDuration(JsonSlice value, ColumnType column) {
    Duration clock =
        Duration.ofHours(part(value, "hours"))
            .plusMinutes(part(value, "minutes"))
            .plusSeconds(part(value, "seconds"))
            .plusNanos(part(value, "nanos"));
    String calendar =
        part(value, "years") + "Y" + part(value, "months") + "M" + part(value, "days") + "D";
    return column.name().equals("time") && calendar.equals("0Y0M0D")
        ? time(clock, column)
        : "P" + calendar + "T" + seconds(clock);
  }

  private static int part(JsonSlice struct, String name) {
    JsonSlice part = struct.get(name);
    return part.hasValue() ? Integer.parseInt(part.text()) : 0;
  }
}
