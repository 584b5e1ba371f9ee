package espelho.source.kafka.format;

import espelho.encode.json.JsonSlice;
import espelho.model.ColumnType;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Converts Debezium's dates, times and durations to ISO 8601. */
final class DebeziumTimes {
  private static final long FIRST_ORDINARY_DAY = LocalDate.of(-4712, 1, 1).toEpochDay();
  private static final long LAST_ORDINARY_DAY = LocalDate.of(9999, 12, 31).toEpochDay();

  // How the PostgreSQL connector represents infinity and -infinity.
  private static final long INFINITY_DAY = LocalDate.of(-5_877_611, 6, 21).toEpochDay();
  private static final long MINUS_INFINITY_DAY = INFINITY_DAY + 1;
  private static final long INFINITY_TIMESTAMP = 9_223_372_036_825_200_000L;
  private static final long MINUS_INFINITY_TIMESTAMP = -9_223_372_036_832_400_000L;

  private DebeziumTimes() {}

  static boolean isOrdinaryDay(long day) {
    return (day >= FIRST_ORDINARY_DAY && day <= LAST_ORDINARY_DAY)
        || day == INFINITY_DAY
        || day == MINUS_INFINITY_DAY;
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
    return value.text();
  }

  private static String date(long day) {
    return day == INFINITY_DAY
        ? "infinity"
        : day == MINUS_INFINITY_DAY ? "-infinity" : LocalDate.ofEpochDay(day).toString();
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
    if (count == INFINITY_TIMESTAMP || count == Long.MAX_VALUE) {
      return "infinity";
    } else if (count == MINUS_INFINITY_TIMESTAMP || count == Long.MIN_VALUE) {
      return "-infinity";
    }
    return withoutZ(Instant.EPOCH.plus(count, unit).toString());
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
        case "POSITIVE_INFINITY" -> "infinity";
        case "NEGATIVE_INFINITY" -> "-infinity";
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
