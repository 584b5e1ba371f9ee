package espelho.pipeline.source.query;

import espelho.config.CalendarInterval;
import espelho.config.DurationParser;
import espelho.config.ExtractionSettings;
import espelho.config.ExtractionSettings.Mode;
import espelho.config.ExtractionSettings.Overlap;
import espelho.config.QualitySettings;
import espelho.config.SecretText;
import espelho.config.WindowSettings;
import espelho.config.yaml.YamlSection;
import espelho.config.yaml.YamlValue;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.ZoneId;
import java.time.temporal.ChronoUnit;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads the keys that a table has when it is read by query. */
public final class ExtractionSection {
  private static final Pattern NUMBER = Pattern.compile("\\d{1,18}(\\.\\d{1,18})?");
  private static final Pattern RATIO = Pattern.compile("0?\\.\\d{1,9}|0|1(\\.0{1,9})?");
  private static final String OVERLAP =
      "a length of time such as 5 minutes or, for a numeric watermark, a number";

  private static final Duration MIN_EVERY = Duration.ofSeconds(1);
  private static final Duration MAX_EVERY = Duration.ofDays(366);

  private ExtractionSection() {}

  /** For a table of a source of type {@code query}. */
  static ExtractionSettings read(YamlSection table, ZoneId zone) {
    YamlValue read = table.optional("read");
    if (read.choosesOver("query", "cdc")) {
      read.problem("is cdc, which needs a source of type sqlserver_cdc.", "Remove it.");
    }
    YamlValue every = table.optional("every");
    if (every.isPresent()) {
      every.problem(
          "is for a table with read: query beside a change stream.",
          "Remove it, and repeat the whole pass with run --every.");
    }
    return read(table, zone, ExtractionSettings.DEFAULT_EVERY);
  }

  /** For a table of a change stream. Empty unless it has {@code read: query}. */
  public static Optional<ExtractionSettings> readBesideStream(YamlSection table, ZoneId zone) {
    YamlValue every = table.optional("every");
    if (!table.optional("read").choosesOver("cdc", "query")) {
      if (every.isPresent()) {
        every.problem("is only for a table with read: query.", "Add that, or remove every.");
      }
      return Optional.empty();
    }
    Duration interval =
        every
            .parsed(
                text ->
                    DurationParser.parse(text)
                        .filter(it -> it.compareTo(MIN_EVERY) >= 0 && it.compareTo(MAX_EVERY) <= 0),
                "a number and a unit, such as 30s, 10 minutes or 1 day, from 1 second to 366 days")
            .orElse(ExtractionSettings.DEFAULT_EVERY);
    return Optional.of(read(table, zone, interval));
  }

  private static ExtractionSettings read(YamlSection table, ZoneId zone, Duration every) {
    Mode mode = table.optional("mode").choice(List.of(Mode.values())).orElse(Mode.UPSERT);
    List<String> watermark = table.optional("watermark_columns").names();
    WindowSettings windowing =
        WindowSection.read(table.optional("execution").section("under execution"), watermark, zone)
            .orElse(null);
    checkMode(table, mode, !watermark.isEmpty(), windowing);
    if (watermark.isEmpty() && windowing != null && windowing.catchUp()) {
      watermark = List.of(windowing.column());
    }
    YamlValue overlap = table.optional("overlap");
    if (overlap.isPresent() && watermark.isEmpty()) {
      overlap.problem(
          "is a margin behind the mark, and there is no mark.",
          "Add watermark_columns, or remove it.");
    }
    return new ExtractionSettings(
        mode,
        watermark,
        overlap.parsed(ExtractionSection::overlap, OVERLAP).orElse(null),
        table.optional("dedup_order_expr").text().orElse(null),
        quality(table.optional("quality").section("under quality")),
        windowing,
        period(table, mode, windowing),
        table.optional("allow_empty").flag().orElse(false),
        every);
  }

  private static void checkMode(
      YamlSection table, Mode mode, boolean hasWatermark, @Nullable WindowSettings windowing) {
    if (mode == Mode.APPEND && !hasWatermark && windowing == null) {
      String what =
          "append needs watermark_columns or an execution window, to know which events are new.";
      table.optional("mode").problem(what, "Add one, or use upsert.");
    }
    String partial =
        "cannot be used with mode " + mode + ": only a whole snapshot shows what has vanished.";
    String remedy = "Remove it, or use mode upsert.";
    if (mode.isSnapshot() && hasWatermark) {
      table.optional("watermark_columns").problem(partial, remedy);
    }
    if (mode.isSnapshot()
        && windowing != null
        && (mode != Mode.PERIOD_SNAPSHOT || windowing.catchUp())) {
      String key = windowing.catchUp() ? "catchup" : "window";
      table.optional("execution").problem(key + " " + partial, remedy);
    }
    if (mode == Mode.SNAPSHOT_RECONCILE_SOFT_DELETE && table.optional("filter").isPresent()) {
      table.optional("filter").problem(partial, remedy);
    }
  }

  private static ExtractionSettings.@Nullable Period period(
      YamlSection table, Mode mode, @Nullable WindowSettings windowing) {
    YamlValue column = table.optional("period_column");
    YamlValue length = table.optional("period");
    if (mode != Mode.PERIOD_SNAPSHOT) {
      for (YamlValue key : List.of(column, length)) {
        if (key.isPresent()) {
          key.problem("is only for mode period_snapshot.", "Remove it, or set that mode.");
        }
      }
      return null;
    }
    if (windowing != null && length.isPresent()) {
      length.problem("cannot be used with a window, since each window is a period.", "Remove it.");
    }
    return new ExtractionSettings.Period(
        column.text().orElse("snapshot_date"),
        windowing != null
            ? windowing.interval()
            : length
                .parsed(CalendarInterval::parse, CalendarInterval.EXPECTED)
                .orElse(new CalendarInterval(1, ChronoUnit.DAYS)));
  }

  private static Optional<Overlap> overlap(String text) {
    return NUMBER.matcher(text).matches()
        ? Optional.of(new Overlap(new BigDecimal(text), false))
        : DurationParser.parse(text)
            .map(time -> new Overlap(BigDecimal.valueOf(time.toMillis(), 3), true));
  }

  private static QualitySettings quality(YamlSection quality) {
    Map<String, List<String>> accepted = new LinkedHashMap<>();
    for (Map.Entry<String, YamlValue> column :
        quality.optional("accepted_values").entries().entrySet()) {
      Stream<SecretText> values =
          column.getValue().notEmpty().items().stream().flatMap(item -> item.secretText().stream());
      accepted.put(column.getKey(), values.map(SecretText::resolve).toList());
    }
    Map<String, BigDecimal> ratios = new LinkedHashMap<>();
    for (Map.Entry<String, YamlValue> column :
        quality.optional("max_null_ratio").entries().entrySet()) {
      Optional<String> ratio =
          column.getValue().matching(RATIO, "a number from 0 to 1, such as 0.05");
      ratio.ifPresent(text -> ratios.put(column.getKey(), new BigDecimal(text)));
    }
    return new QualitySettings(
        quality.optional("not_null").names(),
        quality.optional("unique_key").names(),
        Collections.unmodifiableMap(accepted),
        quality.optional("min_rows").integer(0, Integer.MAX_VALUE).orElse(0),
        Collections.unmodifiableMap(ratios),
        quality.optional("expressions").items().stream()
            .flatMap(item -> item.text().stream())
            .toList(),
        quality
            .optional("on_fail")
            .choice(List.of(QualitySettings.OnFail.values()))
            .orElse(QualitySettings.OnFail.FAIL));
  }
}
