package espelho.query.plan;

import espelho.config.WindowSettings;
import espelho.model.EspelhoException;
import espelho.model.TableName;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/** A time range from {@code start}, inclusive, to {@code end}, exclusive. */
public record TimeWindow(String label, ZonedDateTime start, ZonedDateTime end) {
  static final int MAX_WINDOWS = 100_000;

  /**
   * Splits [start, end) at every interval after the anchor; the last window may be shorter.
   *
   * @param anchor the start, or a round time less than one interval before it
   */
  public static List<TimeWindow> split(
      TableName table,
      WindowSettings windowing,
      ZonedDateTime anchor,
      ZonedDateTime start,
      ZonedDateTime end) {
    List<TimeWindow> windows = new ArrayList<>();
    Set<String> labels = new HashSet<>();
    ZonedDateTime from = start;
    while (from.isBefore(end)) {
      if (windows.size() == MAX_WINDOWS) {
        throw misconfigured(
            String.format(
                Locale.ROOT,
                "The range of %s has more than %,d windows. Give a longer interval or a shorter range.",
                table,
                MAX_WINDOWS));
      }
      String label = windowing.labels().format(windowing.interval().after(anchor, windows.size()));
      if (!labels.add(label)) {
        throw misconfigured(
            "Two windows of %s would be labelled %s. Give a label_format that tells windows of %s apart, or remove it."
                .formatted(table, label, windowing.interval()));
      }
      ZonedDateTime to = windowing.interval().after(anchor, windows.size() + 1);
      windows.add(new TimeWindow(label, from, to.isBefore(end) ? to : end));
      from = to;
    }
    return windows;
  }

  private static EspelhoException misconfigured(String message) {
    return new EspelhoException(EspelhoException.Kind.MISCONFIGURED, message);
  }
}
