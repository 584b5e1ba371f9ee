package espelho.query;

import espelho.model.EspelhoException;
import espelho.model.SourceTypeCategory;
import espelho.query.plan.QueryTable;
import espelho.query.source.QuerySource;
import espelho.query.source.QuerySource.Comparison;
import espelho.query.source.SqlCondition;
import espelho.query.source.Watermark;
import java.sql.SQLException;
import java.time.Duration;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/**
 * Queries the source for how its rows compare with the saved watermark. Only the source knows how
 * its text sorts.
 */
record WatermarkProbe(QueryTable table, Optional<Watermark> saved, QuerySource source) {
  /** More than any time zone can explain. */
  private static final Duration FAR_AHEAD = Duration.ofDays(2);

  private static final String RELOAD = "Change the table's load_suffix to load it again.";

  /** The watermark that reading these rows would reach. It is never below the saved one. */
  Optional<Watermark> ceiling(SqlCondition rows) throws SQLException {
    return highest(saved.map(it -> rows.and(compare(Comparison.AT_OR_ABOVE, it))).orElse(rows));
  }

  /**
   * Returns a warning for each sign that rows are being missed, and throws if they certainly would
   * be.
   *
   * @param ceiling the highest watermark of all rows that pass the filter
   * @param readsNulls the rows without a watermark are about to be read
   */
  List<String> checkForMissedRows(
      Optional<Watermark> ceiling, boolean readsNulls, ZonedDateTime now) throws SQLException {
    List<String> warnings = new ArrayList<>();
    if (saved.isPresent() && source.hasNotReached(saved.get())) {
      throw new EspelhoException(
          EspelhoException.Kind.LOST_POSITION,
          "The source's rowversion is behind the saved mark, so it was restored or replaced. "
              + RELOAD);
    }
    if (saved.isPresent()
        && saved.get().first().kind() != SourceTypeCategory.ROWVERSION
        && ceiling.isEmpty()
        && highest(table.filter().and(compare(Comparison.BELOW, saved.get()))).isPresent()) {
      warnings.add(
          "The source's highest watermark is below the saved mark. If its newest rows were only deleted, all is well. If it was"
              + " restored or renumbered, new rows are not seen. "
              + RELOAD);
    }
    SqlCondition nulls = table.filter().and(source.withoutWatermark(table.watermark()));
    long withoutWatermark = readsNulls ? 0 : source.count(table.source(), nulls);
    if (withoutWatermark > 0) {
      warnings.add(
          String.format(
              Locale.ROOT,
              "%,d of the source's rows have a NULL or infinite watermark, and only a first run reads those. Give them a value.",
              withoutWatermark));
    }
    if (ceiling.or(() -> saved).filter(highest -> isFarAhead(highest, now)).isPresent()) {
      warnings.add(
          "A watermark lies in the future, and once the mark is there, earlier rows are not seen. Correct that row and change the"
              + " table's load_suffix, or keep such rows out with filter.");
    }
    return warnings;
  }

  /** A condition that compares the table's watermark columns with a bound. */
  SqlCondition compare(Comparison side, Watermark bound) {
    return source.compare(table.watermark(), side, bound);
  }

  private Optional<Watermark> highest(SqlCondition rows) throws SQLException {
    return source.highestWatermark(table.source(), table.watermark(), rows);
  }

  private static boolean isFarAhead(Watermark watermark, ZonedDateTime now) {
    return watermark.first().kind().isTime()
        && watermark.toZonedDateTime(now.getZone()).isAfter(now.plus(FAR_AHEAD));
  }
}
