package espelho.query;

import espelho.model.EspelhoException;
import espelho.model.ValueKind;
import espelho.query.plan.QueryTable;
import espelho.query.source.QuerySource;
import espelho.query.source.QuerySource.Side;
import espelho.query.source.SqlCondition;
import espelho.query.source.Watermark;
import java.sql.SQLException;
import java.time.Duration;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** Asks the source how its watermarks stand to the saved mark. Only it knows how text sorts. */
final class WatermarkProbe {
  /** More than any time zone can explain. */
  private static final Duration FAR_AHEAD = Duration.ofDays(2);

  private static final String RELOAD = "Change the table's load_suffix to load it again.";

  private final QueryTable table;
  private final Optional<Watermark> mark;
  private final QuerySource source;

  WatermarkProbe(QueryTable table, Optional<Watermark> mark, QuerySource source) {
    this.table = table;
    this.mark = mark;
    this.source = source;
  }

  /** Where reading these rows would take the mark, which is never back. */
  Optional<Watermark> ceiling(SqlCondition rows) throws SQLException {
    return highest(mark.map(saved -> rows.and(compare(Side.AT_OR_ABOVE, saved))).orElse(rows));
  }

  /**
   * Returns a warning for each sign that rows go unseen, and fails where they surely would.
   *
   * @param ceiling that of all rows that pass the filter
   * @param readsUnmarked the rows without a watermark are about to be read
   */
  List<String> examine(Optional<Watermark> ceiling, boolean readsUnmarked, ZonedDateTime now)
      throws SQLException {
    List<String> warnings = new ArrayList<>();
    if (mark.isPresent() && source.hasNotReached(mark.get())) {
      throw new EspelhoException(
          EspelhoException.Kind.LOST_POSITION,
          "The source's rowversion is behind the saved mark, so it was restored or replaced. "
              + RELOAD);
    }
    if (mark.isPresent()
        && mark.get().first().kind() != ValueKind.ROWVERSION
        && ceiling.isEmpty()
        && highest(table.filter().and(compare(Side.BELOW, mark.get()))).isPresent()) {
      warnings.add(
          "The source's highest watermark is below the saved mark. If its newest rows were only deleted, all is well. If it was"
              + " restored or renumbered, new rows are not seen. "
              + RELOAD);
    }
    long unmarked =
        readsUnmarked
            ? 0
            : source.count(table.source(), table.filter().and(source.unmarked(table.watermark())));
    if (unmarked > 0) {
      warnings.add(
          String.format(
              Locale.ROOT,
              "%,d of the source's rows have a NULL or infinite watermark, and only a first run reads those. Give them a value.",
              unmarked));
    }
    if (ceiling.or(() -> mark).filter(highest -> isFarAhead(highest, now)).isPresent()) {
      warnings.add(
          "A watermark lies in the future, and once the mark is there, earlier rows are not seen. Correct that row and change the"
              + " table's load_suffix, or keep such rows out with filter.");
    }
    return warnings;
  }

  /** How the table's watermark stands to a bound. */
  SqlCondition compare(Side side, Watermark bound) {
    return source.compare(table.source(), table.watermark(), side, bound);
  }

  private Optional<Watermark> highest(SqlCondition rows) throws SQLException {
    return source.highest(table.source(), table.watermark(), rows);
  }

  private static boolean isFarAhead(Watermark place, ZonedDateTime now) {
    return place.first().kind().isTime()
        && place.moment(now.getZone()).isAfter(now.plus(FAR_AHEAD));
  }
}
