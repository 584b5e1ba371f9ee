package espelho.config;

import java.io.Serializable;
import java.time.LocalDateTime;
import java.time.ZonedDateTime;
import java.time.temporal.ChronoUnit;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The length of a window or a period. Days and longer follow the calendar. */
public record CalendarInterval(int amount, ChronoUnit unit) implements Serializable {
  public static final String EXPECTED =
      "a whole number of minutes, hours, days, weeks or months, such as 1 day";

  private static final Pattern FORM = Pattern.compile("([1-9]\\d{0,3}) *([a-z]+)");

  /** Intervals are aligned to this time, which is both the first day of a month and a Monday. */
  private static final LocalDateTime ANCHOR = LocalDateTime.of(1900, 1, 1, 0, 0);

  public static Optional<CalendarInterval> parse(String text) {
    Matcher parts = FORM.matcher(text.toLowerCase(Locale.ROOT));
    ChronoUnit unit =
        switch (parts.matches() ? parts.group(2) : "") {
          case "m", "min", "mins", "minute", "minutes" -> ChronoUnit.MINUTES;
          case "h", "hr", "hrs", "hour", "hours" -> ChronoUnit.HOURS;
          case "d", "day", "days" -> ChronoUnit.DAYS;
          case "w", "week", "weeks" -> ChronoUnit.WEEKS;
          case "month", "months" -> ChronoUnit.MONTHS;
          default -> null;
        };
    return Optional.ofNullable(unit)
        .map(known -> new CalendarInterval(Integer.parseInt(parts.group(1)), known));
  }

  /** Adds {@code steps} intervals at once, so that 31 January leads to 28 February and 31 March. */
  public ZonedDateTime after(ZonedDateTime start, int steps) {
    return start.plus((long) amount * steps, unit);
  }

  /** Rounds down to the start of an interval: a midnight, a Monday, the first of a month. */
  public ZonedDateTime floor(ZonedDateTime moment) {
    long whole = Math.floorDiv(unit.between(ANCHOR, moment.toLocalDateTime()), amount) * amount;
    return ZonedDateTime.ofLocal(ANCHOR.plus(whole, unit), moment.getZone(), moment.getOffset());
  }

  public boolean isWholeDays() {
    return unit.isDateBased();
  }

  @Override
  public String toString() {
    String units = unit.name().toLowerCase(Locale.ROOT);
    return amount + " " + (amount == 1 ? units.replaceFirst("s$", "") : units);
  }
}
