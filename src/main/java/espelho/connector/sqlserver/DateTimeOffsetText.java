package espelho.connector.sqlserver;

import java.time.DateTimeException;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;

/**
 * Parses a datetimeoffset in the server's style 121, as in {@code 2011-02-03 04:05:06.25 -03:30}.
 * Its fields are at fixed places, so this is many times as fast as a {@code DateTimeFormatter}.
 */
final class DateTimeOffsetText {

  private static final String DATE_AND_TIME = "0000-00-00 00:00:00";

  private static final int OFFSET_LENGTH = " +00:00".length();
  private static final int NANO_DIGITS = 9;

  private DateTimeOffsetText() {}

  /** Throws a {@link DateTimeException}, without the text, if it is in any other form. */
  static OffsetDateTime parse(String text) {
    int timeEnd = DATE_AND_TIME.length();
    int offset = text.length() - OFFSET_LENGTH;
    require(offset >= timeEnd);
    for (int at = 4; at < timeEnd; at += 3) {
      require(text.charAt(at) == DATE_AND_TIME.charAt(at));
    }
    return OffsetDateTime.of(
        number(text, 0, 4),
        number(text, 5, 7),
        number(text, 8, 10),
        number(text, 11, 13),
        number(text, 14, 16),
        number(text, 17, 19),
        offset == timeEnd ? 0 : nanos(text, timeEnd, offset),
        offset(text, offset));
  }

  private static int nanos(String text, int point, int end) {
    int digits = end - point - 1;
    require(text.charAt(point) == '.' && digits > 0 && digits <= NANO_DIGITS);
    int nanos = number(text, point + 1, end);
    for (int missing = NANO_DIGITS - digits; missing > 0; missing--) {
      nanos *= 10;
    }
    return nanos;
  }

  private static ZoneOffset offset(String text, int from) {
    boolean west = text.startsWith(" -", from);
    require((west || text.startsWith(" +", from)) && text.charAt(from + 4) == ':');
    int sign = west ? -1 : 1;
    return ZoneOffset.ofHoursMinutes(
        sign * number(text, from + 2, from + 4), sign * number(text, from + 5, from + 7));
  }

  private static int number(String text, int from, int to) {
    int value = 0;
    for (int at = from; at < to; at++) {
      int digit = text.charAt(at) - '0';
      require(digit >= 0 && digit <= 9);
      value = 10 * value + digit;
    }
    return value;
  }

  private static void require(boolean holds) {
    if (!holds) {
      throw new DateTimeException("The text is not a datetimeoffset in style 121");
    }
  }
}
