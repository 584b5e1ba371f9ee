package espelho.config;

import java.io.Serializable;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The settings of an entry of {@code tables} that is read by query.
 *
 * @param watermark source field names, the most significant first
 * @param dedupOrder an ORDER BY expression for PostgreSQL: of the rows with one key, the first is
 *     kept
 * @param period present exactly in {@code period_snapshot} mode
 * @param every the interval of its refreshes beside a stream. A query source has {@code --every}
 */
public record ExtractionSettings(
    Mode mode,
    List<String> watermark,
    @Nullable Overlap overlap,
    @Nullable String dedupOrder,
    QualitySettings quality,
    @Nullable WindowSettings window,
    @Nullable Period period,
    boolean allowEmpty,
    Duration every)
    implements Serializable {

  public static final Duration DEFAULT_EVERY = Duration.ofMinutes(10);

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

    /** Whether rows are told apart by {@code primary_key} alone, so that a table must have one. */
    public boolean needsKey() {
      return this != FULL_REFRESH && this != APPEND;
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
