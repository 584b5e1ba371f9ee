package espelho.config;

import java.io.Serializable;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.LocalTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * {@code execution.window} or {@code execution.catchup}.
 *
 * @param column a source field
 * @param start null only for a catch-up, which then starts at the saved watermark
 * @param end null only for a catch-up, which then ends at the present
 */
public record WindowSettings(
    boolean catchUp,
    String column,
    @Nullable ZonedDateTime start,
    @Nullable ZonedDateTime end,
    CalendarInterval interval,
    StrftimeFormat labels,
    boolean continueOnFailure)
    implements Serializable {

  private static final Pattern FORM =
      Pattern.compile(
          "(?i)(\\d{4}-\\d\\d-\\d\\d)(?:[T ](\\d\\d:\\d\\d(?::\\d\\d(?:\\.\\d{1,6})?)?))? ?(Z|[+-]\\d\\d(?::?\\d\\d)?)?");

  /** A date, or a date and time; in the given zone unless it has an offset. */
  public static Optional<ZonedDateTime> parseTime(String text, ZoneId zone) {
    Matcher parts = FORM.matcher(text);
    if (!parts.matches()) {
      return Optional.empty();
    }
    try {
      LocalTime time = LocalTime.parse(Objects.requireNonNullElse(parts.group(2), "00:00"));
      String offset = parts.group(3);
      ZoneId given = offset == null ? zone : ZoneOffset.of(offset.toUpperCase(Locale.ROOT));
      return Optional.of(ZonedDateTime.of(LocalDate.parse(parts.group(1)), time, given));
    } catch (DateTimeException e) {
      return Optional.empty();
    }
  }
}
