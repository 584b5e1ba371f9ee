package espelho.config;

import java.io.Serializable;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.time.temporal.IsoFields;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Pattern;

/** A strftime format. Names of months and days are English, whatever the locale. */
public record StrftimeFormat(String written) implements Serializable {
  public static final String EXPECTED =
      "up to 100 characters, with strftime's %Y %y %m %d %e %j %H %I %p %M %S %F %T %R %b %B %a %A %G %V %U %W %u %w %z %s or %%";

  private static final int MAX_LENGTH = 100;
  private static final Pattern DIRECTIVE = Pattern.compile("%([YymdejHIpMSFTRbBaAGVUWuwzs%])");

  public static Optional<StrftimeFormat> parse(String text) {
    boolean valid =
        text.length() <= MAX_LENGTH && !DIRECTIVE.matcher(text).replaceAll("").contains("%");
    return valid ? Optional.of(new StrftimeFormat(text)) : Optional.empty();
  }

  /** The default for window labels, which are distinct even in the hour when clocks go back. */
  public static StrftimeFormat standard(CalendarInterval interval) {
    return new StrftimeFormat(
        interval.unit() == ChronoUnit.MONTHS
            ? "%Y-%m"
            : interval.isWholeDays() ? "%Y-%m-%d" : "%Y-%m-%dT%H:%M%z");
  }

  public String format(ZonedDateTime time) {
    return DIRECTIVE.matcher(written).replaceAll(found -> field(found.group(1).charAt(0), time));
  }

  private static String field(char directive, ZonedDateTime time) {
    int weekday = time.getDayOfWeek().getValue();
    return switch (directive) {
      case '%' -> "%";
      case 's' -> Long.toString(time.toEpochSecond());
      case 'u' -> Integer.toString(weekday);
      case 'w' -> Integer.toString(weekday % 7);
      case 'G' -> Integer.toString(time.get(IsoFields.WEEK_BASED_YEAR));
      case 'V' -> twoDigits(time.get(IsoFields.WEEK_OF_WEEK_BASED_YEAR));
      case 'U' -> twoDigits((time.getDayOfYear() + 6 - weekday % 7) / 7);
      case 'W' -> twoDigits((time.getDayOfYear() + 7 - weekday) / 7);
      default -> DateTimeFormatter.ofPattern(pattern(directive), Locale.US).format(time);
    };
  }

  private static String pattern(char directive) {
    return switch (directive) {
      case 'Y' -> "uuuu";
      case 'y' -> "uu";
      case 'm' -> "MM";
      case 'd' -> "dd";
      case 'e' -> "ppd";
      case 'j' -> "DDD";
      case 'H' -> "HH";
      case 'I' -> "hh";
      case 'p' -> "a";
      case 'M' -> "mm";
      case 'S' -> "ss";
      case 'F' -> "uuuu-MM-dd";
      case 'T' -> "HH:mm:ss";
      case 'R' -> "HH:mm";
      case 'b' -> "MMM";
      case 'B' -> "MMMM";
      case 'a' -> "EEE";
      case 'A' -> "EEEE";
      default -> "xx";
    };
  }

  private static String twoDigits(int number) {
    return String.format(Locale.ROOT, "%02d", number);
  }
}
