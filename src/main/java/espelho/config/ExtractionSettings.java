package espelho.config;

import java.io.Serializable;
import java.math.BigDecimal;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The settings of an entry of {@code tables} that only a query source has.
 *
 * @param watermark source field names, the most significant first
 * @param dedupOrder an ORDER BY expression for PostgreSQL: of the rows with one key, the first is
 *     kept
 * @param filter a condition in the source's SQL
 * @param period present exactly in {@code period_snapshot} mode
 */
public record ExtractionSettings(
    Mode mode,
    List<String> watermark,
    @Nullable Overlap overlap,
    @Nullable String dedupOrder,
    @Nullable String filter,
    QualitySettings quality,
    @Nullable WindowSettings window,
    @Nullable Period period,
    boolean allowEmpty)
    implements Serializable {

  /** The values of {@code mode}: how a run's rows are merged into the target. */
  public enum Mode {
    UPSERT,
    APPEND,
    PERIOD_SNAPSHOT,
    FULL_REFRESH,
    SNAPSHOT_RECONCILE_SOFT_DELETE;

    /** Whether each run reads everything, so that a row not read counts as deleted. */
    public boolean isSnapshot() {
      return this != UPSERT && this != APPEND;
    }

    /** As written in the pipeline file. */
    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  /**
   * How far before the watermark a run starts reading: in seconds if {@code isTime}, else in the
   * watermark's own units.
   */
  public record Overlap(BigDecimal amount, boolean isTime) implements Serializable {}

  /** The column that records each snapshot's period, and the length of a period. */
  public record Period(String column, CalendarInterval length) implements Serializable {}

  /** The primary key, preceded by the period's column if there is one and the key lacks it. */
  public List<String> keyWithPeriod(List<String> key) {
    return period == null || key.stream().anyMatch(period.column()::equalsIgnoreCase)
        ? key
        : Stream.concat(Stream.of(period.column()), key.stream()).toList();
  }
}
