package espelho.config;

import java.io.Serializable;
import java.math.BigDecimal;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What an entry of {@code tables} says besides its names, when the source is read by query.
 *
 * @param watermark source field names, the most significant first
 * @param dedupOrder SQL for PostgreSQL: of the rows that share a key, the first is kept
 * @param filter SQL for the source
 * @param period present exactly in {@code period_snapshot} mode
 */
public record ExtractionSettings(
    Mode mode,
    List<String> watermark,
    @Nullable Overlap overlap,
    @Nullable String dedupOrder,
    @Nullable String filter,
    QualitySettings quality,
    @Nullable WindowSettings windowing,
    @Nullable Period period,
    boolean allowEmpty)
    implements Serializable {

  /** What the target keeps. */
  public enum Mode {
    UPSERT,
    APPEND,
    PERIOD_SNAPSHOT,
    FULL_REFRESH,
    SNAPSHOT_RECONCILE_SOFT_DELETE;

    /** Whether a row that was not read counts as gone. */
    public boolean isSnapshot() {
      return this != UPSERT && this != APPEND;
    }

    /** As the pipeline file spells it. */
    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  /**
   * How far behind the mark a run begins: in seconds if {@code isTime}, else in the mark's own
   * units.
   */
  public record Overlap(BigDecimal amount, boolean isTime) implements Serializable {}

  /** The column that stamps each copy, and how long one copy stands for. */
  public record Period(String column, CalendarInterval length) implements Serializable {}

  /** The primary key, preceded by the period's column if there is one and the key lacks it. */
  public List<String> keyWithPeriod(List<String> key) {
    return period == null || key.stream().anyMatch(period.column()::equalsIgnoreCase)
        ? key
        : Stream.concat(Stream.of(period.column()), key.stream()).toList();
  }
}
