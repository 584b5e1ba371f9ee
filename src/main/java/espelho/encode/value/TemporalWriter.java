package espelho.encode.value;

import static espelho.encode.value.DateTimeParts.MICROS_PER_DAY;
import static espelho.encode.value.DateTimeParts.MICROS_PER_SECOND;
import static espelho.encode.value.DateTimeParts.SECONDS_PER_DAY;

import espelho.encode.bytes.BadValueException;
import espelho.encode.bytes.ByteOutput;
import espelho.model.ColumnType;
import espelho.model.WireType;
import java.math.BigInteger;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.zone.ZoneOffsetTransition;
import java.time.zone.ZoneRules;
import java.util.Locale;

/** Dates and times, which PostgreSQL counts in days or microseconds from the start of 2000. */
final class TemporalWriter extends ValueWriter {
  private static final long DAY_ZERO = LocalDate.of(2000, 1, 1).toEpochDay();

  /** Only the whole years of {@code timestamp}'s range, so that no offset can overflow it. */
  private static final long FIRST_DAY = LocalDate.of(-4712, 1, 1).toEpochDay();

  private static final long LAST_DAY = LocalDate.of(294_275, 12, 31).toEpochDay();

  /** LITERAL stands for {@code timetz}. */
  private final WireType type;

  private final ZoneRules sourceZone;
  private final long resolutionMicros;
  private final boolean inKey;

  TemporalWriter(ColumnType column, ZoneId sourceTimeZone, boolean inKey) {
    super(column.name().matches("time|timetz") ? "an ISO 8601 time of day" : "an ISO 8601 date");
    type = column.wireType();
    sourceZone = sourceTimeZone.getRules();
    this.inKey = inKey;
    resolutionMicros = column.modifier() < 0 ? 1 : (long) Math.pow(10, 6 - column.modifier());
  }

  @Override
  public void writeText(byte[] utf8, int from, int to, ByteOutput out) {
    DateTimeParts parts = IsoTimeReader.read(utf8, from, to);
    if (parts != null) {
      write(parts, out);
      return;
    }
    double infinity = DecimalDigits.nonFinite(utf8, from, to);
    if (!Double.isInfinite(infinity) || !holdsDate()) {
      throw wrongKind();
    } else if (type == WireType.DATE) {
      out.putInt(infinity > 0 ? Integer.MAX_VALUE : Integer.MIN_VALUE);
    } else {
      out.putLong(infinity > 0 ? Long.MAX_VALUE : Long.MIN_VALUE);
    }
  }

  @Override
  public void writeObject(Object value, ByteOutput out) {
    DateTimeParts parts = DateTimeParts.of(value);
    if (parts != null) {
      write(parts, out);
    } else {
      super.writeObject(value, out);
    }
  }

  private boolean holdsDate() {
    return type != WireType.TIME && type != WireType.LITERAL;
  }

  private void write(DateTimeParts parts, ByteOutput out) {
    requireFit(parts);
    long offset = parts.hasOffset() ? parts.offsetSeconds() : impliedOffset(parts);
    long utcMicros = parts.micros() - offset * MICROS_PER_SECOND;
    switch (type) {
      case DATE -> out.putInt((int) (parts.epochDay() - DAY_ZERO));
      case TIME -> out.putLong(offset == 0 ? utcMicros : Math.floorMod(utcMicros, MICROS_PER_DAY));
      case LITERAL ->
          out.put(timeLiteral(parts.micros()) + ZoneOffset.ofTotalSeconds((int) offset));
      default -> out.putLong((parts.epochDay() - DAY_ZERO) * MICROS_PER_DAY + utcMicros);
    }
  }

  private void requireFit(DateTimeParts parts) {
    if (parts.hasDate() != holdsDate()) {
      throw wrongKind();
    }
    if (parts.hasDate() && (parts.epochDay() < FIRST_DAY || parts.epochDay() > LAST_DAY)) {
      throw new BadValueException(
          "the year is out of range", "Make the target column text and run again.");
    }
    if (type == WireType.DATE && parts.micros() != 0) {
      throw new BadValueException(
          "the value has a time of day", "Make the target column a timestamp and run again.");
    }
    if (resolutionMicros > 1 && parts.micros() % resolutionMicros != 0) {
      throw BadValueException.tooNarrow("the time has more fractional digits than the type keeps");
    }
  }

  private int impliedOffset(DateTimeParts parts) {
    if (type != WireType.TIMESTAMPTZ && type != WireType.LITERAL) {
      return 0;
    } else if (sourceZone.isFixedOffset()) {
      return sourceZone.getOffset(Instant.EPOCH).getTotalSeconds();
    } else if (!parts.hasDate()) {
      throw new BadValueException(
          "the time has no offset, and that of source_time_zone depends on the date",
          "Make the target column a time without time zone and run again.");
    }
    long seconds = parts.epochDay() * SECONDS_PER_DAY + parts.micros() / MICROS_PER_SECOND;
    LocalDateTime local = LocalDateTime.ofEpochSecond(seconds, 0, ZoneOffset.UTC);
    ZoneOffsetTransition change = sourceZone.getTransition(local);
    if (inKey && change != null && change.isGap()) {
      requireOwnInstant(parts, change);
    }
    // As in PostgreSQL, a time in a daylight saving gap or overlap is the later of two instants.
    return change == null
        ? sourceZone.getOffset(local).getTotalSeconds()
        : Math.min(
            change.getOffsetBefore().getTotalSeconds(), change.getOffsetAfter().getTotalSeconds());
  }

  /**
   * A skipped time shares its instant with a time after the gap. A bare date whose midnight is
   * skipped stands for the day's first instant, which no other date does.
   */
  private static void requireOwnInstant(DateTimeParts parts, ZoneOffsetTransition gap) {
    if (parts.hasTime() || gap.getDateTimeAfter().toLocalDate().toEpochDay() != parts.epochDay()) {
      throw new BadValueException(
          "a clock change in source_time_zone skips the key's local time, so it could take another row's key",
          "Correct source_time_zone or the source's value, or make the target column a timestamp without time zone.");
    }
  }

  @Override
  public void appendKey(byte[] wire, int from, int to, ByteOutput key) {
    if (type == WireType.LITERAL) {
      super.appendKey(wire, from, to, key);
    } else {
      signedKey(wire, from, to, key);
    }
  }

  @Override
  public String toLiteral(byte[] wire, int length) {
    if (type == WireType.LITERAL) {
      return super.toLiteral(wire, length);
    }
    long value = new BigInteger(wire, 0, length).longValue();
    long infinity = type == WireType.DATE ? Integer.MAX_VALUE : Long.MAX_VALUE;
    if (value == infinity || value == ~infinity) {
      return value > 0 ? "infinity" : "-infinity";
    }
    return switch (type) {
      case TIME -> timeLiteral(value);
      case DATE -> dateLiteral(value, "");
      default ->
          dateLiteral(
              Math.floorDiv(value, MICROS_PER_DAY),
              " " + timeLiteral(Math.floorMod(value, MICROS_PER_DAY)) + "Z");
    };
  }

  private static String dateLiteral(long day, String time) {
    LocalDate date = LocalDate.ofEpochDay(day + DAY_ZERO);
    int year = date.getYear();
    return String.format(
        Locale.ROOT,
        "%04d-%02d-%02d%s%s",
        year > 0 ? year : 1 - year,
        date.getMonthValue(),
        date.getDayOfMonth(),
        time,
        year > 0 ? "" : " BC");
  }

  private static String timeLiteral(long micros) {
    return micros == MICROS_PER_DAY
        ? "24:00:00"
        : JavaValueText.text(LocalTime.ofNanoOfDay(micros * 1000));
  }
}
