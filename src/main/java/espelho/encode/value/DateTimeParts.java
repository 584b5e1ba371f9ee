package espelho.encode.value;

import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.OffsetTime;
import java.time.ZoneOffset;
import org.jspecify.annotations.Nullable;

/**
 * A date, a time of day and a UTC offset, any of which may be absent, truncated to microseconds.
 *
 * @param epochDay days since 1970, or {@link #NO_DATE}
 * @param micros since midnight; a whole day for {@code 24:00}
 * @param offsetSeconds east of UTC, or {@link #NO_OFFSET}
 * @param hasTime false for a bare date, whose {@code micros} are 0
 */
record DateTimeParts(long epochDay, long micros, int offsetSeconds, boolean hasTime) {
  static final long NO_DATE = Long.MIN_VALUE;
  static final int NO_OFFSET = Integer.MIN_VALUE;
  static final long MICROS_PER_SECOND = 1_000_000;
  static final long SECONDS_PER_DAY = 86_400;
  static final long MICROS_PER_DAY = SECONDS_PER_DAY * MICROS_PER_SECOND;

  /** Null unless the value is a {@code java.time} date or time. */
  static @Nullable DateTimeParts of(Object value) {
    if (value instanceof LocalDateTime time) {
      return at(time.toLocalDate().toEpochDay(), time.toLocalTime(), NO_OFFSET);
    } else if (value instanceof LocalDate date) {
      return new DateTimeParts(date.toEpochDay(), 0, NO_OFFSET, false);
    } else if (value instanceof OffsetDateTime time) {
      return at(
          time.toLocalDate().toEpochDay(), time.toLocalTime(), time.getOffset().getTotalSeconds());
    } else if (value instanceof Instant instant) {
      long epochDay = Math.floorDiv(instant.getEpochSecond(), SECONDS_PER_DAY);
      return at(epochDay, LocalTime.ofInstant(instant, ZoneOffset.UTC), 0);
    } else if (value instanceof LocalTime time) {
      return at(NO_DATE, time, NO_OFFSET);
    } else if (value instanceof OffsetTime time) {
      return at(NO_DATE, time.toLocalTime(), time.getOffset().getTotalSeconds());
    }
    return null;
  }

  private static DateTimeParts at(long epochDay, LocalTime time, int offsetSeconds) {
    return new DateTimeParts(epochDay, time.toNanoOfDay() / 1000, offsetSeconds, true);
  }

  boolean hasDate() {
    return epochDay != NO_DATE;
  }

  boolean hasOffset() {
    return offsetSeconds != NO_OFFSET;
  }
}
