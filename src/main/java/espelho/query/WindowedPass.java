package espelho.query;

import static java.util.Objects.requireNonNull;

import espelho.config.WindowSettings;
import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.session.PostgresSession;
import espelho.model.EspelhoException;
import espelho.model.SourceColumn;
import espelho.query.plan.QueryTable;
import espelho.query.plan.StampColumns;
import espelho.query.plan.TimeWindow;
import espelho.query.source.QuerySource;
import espelho.query.source.QuerySource.Side;
import espelho.query.source.SqlCondition;
import espelho.query.source.Watermark;
import espelho.query.store.RunCounts;
import espelho.query.store.RunLog;
import espelho.query.store.RunLogEntry;
import espelho.query.store.RunScope;
import espelho.query.store.WatermarkStore;
import java.sql.SQLException;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A backfill, which leaves the mark alone, or a catch-up, which moves it while no window is
 * missing.
 */
final class WindowedPass implements TablePass {
  private final QueryTable table;
  private final WatermarkStore state;
  private final WindowSettings windowing;
  private final ZoneId zone;
  private final ZonedDateTime now;
  private final RunLogEntry parent;
  private final List<TimeWindow> windows;
  private final Deque<TimeWindow> pending;

  /** Where the saved mark says to go on, overlap included. */
  private final Optional<Watermark> resumption;

  private final List<String> warnings = new ArrayList<>();

  /** A catch-up's first pending window, which also reads what no window would. */
  private @Nullable TimeWindow opening;

  /** Why the source could not be surveyed, without which no window is read. */
  private @Nullable EspelhoException obstacle;

  private RunCounts totals = RunCounts.NONE;
  private int skipped;
  private int succeeded;
  private int failed;
  private boolean begun;
  private boolean gap;

  /** The time is in the source's zone. */
  WindowedPass(QueryTable table, WatermarkStore state, ZonedDateTime now) {
    this.table = table;
    this.state = state;
    windowing = requireNonNull(table.settings().windowing());
    zone = now.getZone();
    this.now = now;
    resumption = state.resumption().filter(mark -> windowing.catchUp());
    ZonedDateTime written = windowing.start();
    ZonedDateTime start =
        written != null ? written : resumption.orElseThrow(this::noStart).moment(zone);
    windows =
        TimeWindow.cut(
            table.name(),
            windowing,
            written != null ? written : windowing.interval().floor(start),
            start,
            Objects.requireNonNullElse(windowing.end(), now));
    pending = new ArrayDeque<>(windows);
    parent =
        RunLogEntry.of(
            table.name(),
            windowing.catchUp() ? RunLogEntry.Kind.CATCHUP : RunLogEntry.Kind.BACKFILL,
            List.of(
                state.suffix(),
                table.definition(),
                table.settings().mode(),
                field().name(),
                start,
                windowing.interval(),
                windowing.labels().written(),
                table.columns().written().stream()
                    .map(CatalogTable.Column::name)
                    .sorted()
                    .toList()),
            now.toInstant());
  }

  /** Beyond the mark a catch-up skips nothing, since only a window that is read moves it. */
  void skipFinished(RunLog log) throws SQLException {
    Set<TimeWindow> finished = log.finished(parent, windows);
    pending.removeIf(
        window ->
            finished.contains(window)
                && (!windowing.catchUp()
                    || resumption
                        .filter(mark -> !mark.isSurelyBefore(at(window.end())))
                        .isPresent()));
    skipped = windows.size() - pending.size();
  }

  @Override
  public QueryTable table() {
    return table;
  }

  @Override
  public List<String> outline() {
    Set<TimeWindow> due = Set.copyOf(pending);
    List<String> lines = new ArrayList<>();
    lines.add(
        "%s: %s of %s of %s windows."
            .formatted(table.name(), noun(), pending.size(), windows.size()));
    for (TimeWindow window : windows) {
      lines.add(
          "  %s  [%s, %s)%s"
              .formatted(
                  window.label(),
                  startsAtMark(window) ? "the mark" : window.start().toOffsetDateTime(),
                  window.end().toOffsetDateTime(),
                  due.contains(window) ? "" : "  done before"));
    }
    return lines;
  }

  @Override
  public boolean begin(QuerySource source, PassListener reporter) {
    if (!windowing.catchUp()) {
      return true;
    }
    opening = pending.peek();
    String subject = table.name() + ", " + noun();
    try {
      survey(source);
    } catch (SQLException e) {
      obstacle = source.explain(e, "reading " + table.source().name());
    } catch (EspelhoException e) {
      obstacle = e;
    }
    warnings.forEach(warning -> reporter.warn("Warning: " + subject + ": " + warning));
    if (obstacle != null) {
      reporter.complain(subject + " failed. " + obstacle.getMessage());
      // The other tables need a new connection, if this one was lost.
      source.thaw();
    }
    return obstacle == null;
  }

  private void survey(QuerySource source) throws SQLException {
    Optional<Watermark> mark = state.mark();
    WatermarkProbe survey = new WatermarkProbe(table, mark, source);
    warnings.addAll(
        survey.examine(survey.ceiling(table.filter()), mark.isEmpty() && opening != null, now));
    if (opening != null
        && !startsAtMark(opening)
        && (mark.isPresent() || state.lapse().isPresent())) {
      // A mark that has lapsed vouches for no row.
      SqlCondition unread =
          mark.map(saved -> survey.compare(Side.AT_OR_BELOW, saved).negated())
              .orElse(SqlCondition.ALWAYS)
              .and(survey.compare(Side.BELOW, at(opening.start())));
      gap = source.count(table.source(), table.filter().and(unread)) > 0;
    }
    if (state.lapse().isPresent()) {
      warnings.add(
          "The saved mark no longer holds, because %s.%s"
              .formatted(
                  state.lapse().get(),
                  gap
                      ? " The rows before start are not read again, so no new mark is saved. Run once without catchup, or give an earlier start."
                      : ""));
    } else if (gap) {
      warnings.add(
          "There are unread rows between the saved mark and start, so the mark stays where it is. Remove start to catch up from the mark.");
    }
  }

  @Override
  public boolean hasNext() {
    return !pending.isEmpty() && !isHalted();
  }

  @Override
  public RunLogEntry next(RunLog log, Instant startedAt) throws SQLException {
    if (!begun) {
      log.running(parent);
      begun = true;
    }
    return parent.child(pending.remove(), startedAt);
  }

  @Override
  public RunInterval fix(RunLogEntry run, QuerySource source) throws SQLException {
    TimeWindow window = requireNonNull(run.window());
    List<SourceColumn> fields = windowing.catchUp() ? table.watermark() : List.of(field());
    Watermark lower = lower(window);
    Watermark upper = at(window.end());
    SqlCondition within =
        source
            .compare(table.source(), fields, Side.AT_OR_ABOVE, lower)
            .and(source.compare(table.source(), fields, Side.BELOW, upper));
    boolean firstRun = window.equals(opening) && state.mark().isEmpty();
    SqlCondition where =
        table.filter().and(firstRun ? within.or(source.unmarked(List.of(field()))) : within);
    String period = StampColumns.period(table, window.start(), window.label());
    return new RunInterval(
        where,
        new RunScope(false, period != null, period),
        new RunLog.Bounds(Optional.of(lower), Optional.of(upper)),
        windowing.catchUp()
            ? new WatermarkProbe(table, state.mark(), source).ceiling(table.filter().and(within))
            : Optional.empty(),
        state.mark(),
        List.of());
  }

  /** Before the mark moves on, its ties and its overlap are read, wherever start is. */
  private Watermark lower(TimeWindow window) {
    Watermark start = at(window.start());
    return resumption
        .filter(
            from ->
                startsAtMark(window)
                    || (window.equals(opening) && !gap && from.isSurelyBefore(start)))
        .orElse(start);
  }

  @Override
  public boolean isHalted() {
    return obstacle != null || (failed > 0 && !windowing.continueOnFailure());
  }

  @Override
  public void advance(PostgresSession session, RunLogEntry run, Optional<Watermark> reached)
      throws SQLException {
    if (windowing.catchUp() && failed == 0 && !gap) {
      state.save(session, run.id(), reached);
    }
  }

  @Override
  public String ended(RunLogEntry run, Optional<RunCounts> published) {
    if (published.isPresent()) {
      succeeded++;
      totals = totals.plus(published.get());
    } else {
      failed++;
    }
    return "%s, window %s (%s of %s)"
        .formatted(
            table.name(),
            requireNonNull(run.window()).label(),
            skipped + succeeded + failed,
            windows.size());
  }

  @Override
  public void finish(RunLog log, PassListener reporter) throws SQLException {
    int left = windows.size() - skipped - succeeded - failed;
    String summary =
        "%s of %s windows published".formatted(succeeded, windows.size())
            + (skipped == 0 ? "" : ", " + skipped + " done before (--force runs them again)")
            + (failed == 0 ? "" : ", " + failed + " failed")
            + (left == 0 ? "" : ", " + left + " not run");
    RunLog.Bounds bounds =
        windows.isEmpty()
            ? RunLog.Bounds.NONE
            : new RunLog.Bounds(
                Optional.of(at(windows.get(0).start())),
                Optional.of(at(windows.get(windows.size() - 1).end())));
    if (obstacle != null) {
      log.failed(parent, bounds, totals, String.valueOf(obstacle.getMessage()));
    } else if (failed + left == 0) {
      log.succeeded(parent, bounds, totals, warnings);
    } else {
      log.failed(parent, bounds, totals, summary + ".");
    }
    reporter.say("%s, %s: %s; %s.".formatted(table.name(), noun(), summary, totals));
  }

  private boolean startsAtMark(TimeWindow window) {
    return windowing.start() == null && window.equals(windows.get(0));
  }

  private Watermark at(ZonedDateTime moment) {
    return Watermark.at(moment, field().kind(), zone);
  }

  private SourceColumn field() {
    return requireNonNull(table.windowField());
  }

  private String noun() {
    return windowing.catchUp() ? "catch-up" : "backfill";
  }

  private EspelhoException noStart() {
    return new EspelhoException(
        EspelhoException.Kind.MISCONFIGURED,
        "The catch-up of %s has no start, and the table has no saved mark%s. Give it a start, or run once without catchup."
            .formatted(
                table.name(), state.lapse().map(why -> " that holds, because " + why).orElse("")));
  }
}
