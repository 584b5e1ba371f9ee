package espelho.config;

import espelho.config.yaml.YamlSection;
import espelho.config.yaml.YamlValue;
import java.io.Serializable;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.LocalTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * {@code execution.window} or {@code execution.catchup}.
 *
 * @param column a source field
 * @param start null only for a catch-up, which then starts at the saved mark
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
  private static final String TIME =
      "an ISO 8601 date or time, such as 2026-01-31 or 2026-01-31T00:00:00Z";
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
      return Optional.of(
          ZonedDateTime.of(
              LocalDate.parse(parts.group(1)),
              parts.group(2) == null ? LocalTime.MIDNIGHT : LocalTime.parse(parts.group(2)),
              parts.group(3) == null
                  ? zone
                  : ZoneOffset.of(parts.group(3).toUpperCase(Locale.ROOT))));
    } catch (DateTimeException e) {
      return Optional.empty();
    }
  }

  public static Optional<WindowSettings> read(
      YamlSection execution, List<String> watermark, ZoneId zone) {
    YamlValue window = execution.optional("window");
    YamlValue catchUp = execution.optional("catchup");
    Optional<WindowSettings> backfill = read(window, false, watermark, zone);
    Optional<WindowSettings> catchingUp = read(catchUp, true, watermark, zone);
    if (backfill.isPresent() && catchingUp.isPresent()) {
      catchUp.problem("cannot be used together with window.", "Keep one, or set enabled: false.");
    }
    return backfill.or(() -> catchingUp);
  }

  private static Optional<WindowSettings> read(
      YamlValue value, boolean catchUp, List<String> watermark, ZoneId zone) {
    YamlSection keys = value.section("under " + value.key());
    boolean enabled = value.isPresent() && keys.optional("enabled").flag().orElse(true);
    YamlValue column = needed(keys, "column", enabled && watermark.isEmpty());
    String field = column.text().or(() -> watermark.stream().findFirst()).orElse("");
    Optional<ZonedDateTime> start =
        needed(keys, "start", enabled && !catchUp).parsed(text -> parseTime(text, zone), TIME);
    YamlValue endValue = needed(keys, "end", enabled && !catchUp);
    Optional<ZonedDateTime> end = endValue.parsed(text -> parseTime(text, zone), TIME);
    Optional<CalendarInterval> interval =
        needed(keys, "interval", enabled)
            .parsed(CalendarInterval::parse, CalendarInterval.EXPECTED);
    Optional<StrftimeFormat> labels =
        keys.optional("label_format").parsed(StrftimeFormat::parse, StrftimeFormat.EXPECTED);
    boolean goOn =
        keys.optional("on_failure").choice("stop", "continue").orElse("").equals("continue");
    if (start.isPresent() && end.isPresent() && !end.get().isAfter(start.get())) {
      endValue.problem("is not after start.", "Windows cover [start, end), so give a later end.");
    }
    if (enabled && catchUp && !watermark.isEmpty() && !watermark.get(0).equalsIgnoreCase(field)) {
      column.problem(
          "is not the first of watermark_columns.",
          "A catch-up moves the mark, so name the same column.");
    }
    return interval
        .filter(any -> enabled)
        .map(
            cadence ->
                new WindowSettings(
                    catchUp,
                    field,
                    start.orElse(null),
                    end.orElse(null),
                    cadence,
                    labels.orElse(StrftimeFormat.standard(cadence)),
                    goOn));
  }

  private static YamlValue needed(YamlSection keys, String key, boolean required) {
    return required ? keys.required(key) : keys.optional(key);
  }
}
