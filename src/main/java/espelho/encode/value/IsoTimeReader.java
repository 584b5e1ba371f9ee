package espelho.encode.value;

import espelho.encode.bytes.Utf8;
import java.time.LocalDate;
import java.time.Month;
import java.time.Year;
import org.jspecify.annotations.Nullable;

/**
 * Parses ISO 8601 dates and times from bytes. With {@code DateTimeFormatter.parseUnresolved}
 * instead, a load in the ORDERS benchmark takes about 50% more CPU to encode, and 10% more in all.
 */
final class IsoTimeReader {
  private static final int MAX_OFFSET_SECONDS = 18 * 3600;

  private final byte[] utf8;
  private final int end;
  private int at;
  private boolean valid = true;

  private IsoTimeReader(byte[] utf8, int from, int to) {
    this.utf8 = utf8;
    at = Utf8.trimmedStart(utf8, from, to);
    end = Utf8.trimmedEnd(utf8, at, to);
  }

  /** Null unless the text is a date, a time of day, or both; a time may have an offset. */
  static @Nullable DateTimeParts read(byte[] utf8, int from, int to) {
    return new IsoTimeReader(utf8, from, to).parse();
  }

  private @Nullable DateTimeParts parse() {
    boolean hasDate = end - at > 2 && utf8[at + 2] != ':';
    long epochDay = hasDate ? date() : DateTimeParts.NO_DATE;
    long micros = 0;
    int offset = DateTimeParts.NO_OFFSET;
    boolean hasTime = !hasDate || skip('T') || skip(' ') || skip('t');
    if (hasTime) {
      micros = timeOfDay();
      offset = at < end ? offset() : offset;
    }
    return valid && at == end ? new DateTimeParts(epochDay, micros, offset, hasTime) : null;
  }

  private long date() {
    boolean beforeYearZero = skip('-');
    boolean signed = beforeYearZero || skip('+');
    int year = digits(4, 9999);
    while (signed && atDigit() && year < 100_000) {
      year = year * 10 + digits(1, 9);
    }
    year = beforeYearZero ? -year : year;
    valid &= skip('-');
    int month = digits(2, 12);
    valid &= skip('-');
    int day = digits(2, 31);
    valid &= month > 0 && day > 0;
    valid = valid && (day <= 28 || day <= Month.of(month).length(Year.isLeap(year)));
    return valid ? LocalDate.of(year, month, day).toEpochDay() : 0;
  }

  private long timeOfDay() {
    long seconds = digits(2, 24) * 3600L;
    valid &= skip(':');
    seconds += digits(2, 59) * 60L;
    long fraction = 0;
    if (skip(':')) {
      seconds += digits(2, 59);
      if (skip('.') || skip(',')) {
        valid &= atDigit();
        for (int unit = 100_000; atDigit(); unit /= 10) {
          fraction += (long) (utf8[at++] - '0') * unit;
        }
      }
    }
    long micros = seconds * DateTimeParts.MICROS_PER_SECOND + fraction;
    valid &= micros <= DateTimeParts.MICROS_PER_DAY;
    return micros;
  }

  private int offset() {
    // SQL Server prints a space before a datetimeoffset's offset.
    skip(' ');
    if (skip('Z') || skip('z')) {
      return 0;
    }
    boolean west = skip('-');
    valid &= west || skip('+');
    int seconds = digits(2, 18) * 3600;
    for (int unit = 60; unit > 0 && at < end; unit /= 60) {
      skip(':');
      seconds += digits(2, 59) * unit;
    }
    valid &= seconds <= MAX_OFFSET_SECONDS;
    return west ? -seconds : seconds;
  }

  private int digits(int count, int max) {
    int value = 0;
    for (int digit = 0; digit < count; digit++) {
      if (!atDigit()) {
        valid = false;
        return 0;
      }
      value = value * 10 + utf8[at++] - '0';
    }
    valid &= value <= max;
    return value;
  }

  private boolean atDigit() {
    return at < end && utf8[at] >= '0' && utf8[at] <= '9';
  }

  private boolean skip(char expected) {
    boolean found = at < end && utf8[at] == expected;
    at += found ? 1 : 0;
    return found;
  }
}
