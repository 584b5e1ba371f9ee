package espelho.pipeline.source.query;

import espelho.config.CalendarInterval;
import espelho.config.StrftimeFormat;
import espelho.config.WindowSettings;
import espelho.config.yaml.YamlSection;
import espelho.config.yaml.YamlValue;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.util.List;
import java.util.Optional;

/** Reads a table's {@code execution.window} or {@code execution.catchup}. */
final class WindowSection {
  private static final String TIME =
      "an ISO 8601 date or time, such as 2026-01-31 or 2026-01-31T00:00:00Z";

  private WindowSection() {}

  static Optional<WindowSettings> read(YamlSection execution, List<String> watermark, ZoneId zone) {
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
    YamlValue column = requiredIf(keys, "column", enabled && watermark.isEmpty());
    String field = column.text().or(() -> watermark.stream().findFirst()).orElse("");
    Optional<ZonedDateTime> start =
        requiredIf(keys, "start", enabled && !catchUp)
            .parsed(text -> WindowSettings.parseTime(text, zone), TIME);
    YamlValue endValue = requiredIf(keys, "end", enabled && !catchUp);
    Optional<ZonedDateTime> end =
        endValue.parsed(text -> WindowSettings.parseTime(text, zone), TIME);
    Optional<CalendarInterval> interval =
        requiredIf(keys, "interval", enabled)
            .parsed(CalendarInterval::parse, CalendarInterval.EXPECTED);
    Optional<StrftimeFormat> labels =
        keys.optional("label_format").parsed(StrftimeFormat::parse, StrftimeFormat.EXPECTED);
    boolean continueOnFailure = keys.optional("on_failure").choosesOver("stop", "continue");
    if (start.isPresent() && end.isPresent() && !end.get().isAfter(start.get())) {
      endValue.problem("is not after start.", "Windows cover [start, end), so give a later end.");
    }
    if (enabled && catchUp && !watermark.isEmpty() && !watermark.get(0).equalsIgnoreCase(field)) {
      column.problem(
          "is not the first of watermark_columns.",
          "A catch-up moves the mark, so name the same column.");
    }
    if (!enabled || interval.isEmpty()) {
      return Optional.empty();
    }
    return Optional.of(
        new WindowSettings(
            catchUp,
            field,
            start.orElse(null),
            end.orElse(null),
            interval.get(),
            labels.orElse(StrftimeFormat.standard(interval.get())),
            continueOnFailure));
  }

  private static YamlValue requiredIf(YamlSection keys, String key, boolean required) {
    return required ? keys.required(key) : keys.optional(key);
  }
}
