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
import espelho.query.source.QuerySource.Comparison;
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
 * A table that is read in time windows: a backfill, which leaves the watermark alone, or a
 * catch-up, which advances it as long as no window is missing.
 */
final class WindowedPass implements TablePass {
  private final QueryTable table;
  private final WatermarkStore watermarks;
  private final WindowSettings windowing;
  private final ZoneId zone;
  private final ZonedDateTime now;
  private final RunLogEntry parent;
  private final List<TimeWindow> windows;
  private final Deque<TimeWindow> pending;

  /** Where a catch-up resumes: the saved watermark, less the overlap. */
  private final Optional<Watermark> resumeFrom;

  private final List<String> warnings = new ArrayList<>();

  /** A catch-up's first pending window, which also reads the overlap and rows with no watermark. */
  private @Nullable TimeWindow firstPending;

  /** Why the source could not be probed. No window is read in that case. */
  private @Nullable EspelhoException probeFailure;

  private RunCounts totals = RunCounts.NONE;
  private int skipped;
  private int succeeded;
  private int failed;
  private boolean begun;
  private boolean hasGap;

  /** {@code now} is in the source's time zone. */
  WindowedPass(QueryTable table, WatermarkStore watermarks, ZonedDateTime now) {
    this.table = table;
    this.watermarks = watermarks;
    windowing = requireNonNull(table.settings().window());
    zone = now.getZone();
    this.now = now;
    resumeFrom = watermarks.nextLowerBound().filter(saved -> windowing.catchUp());
    ZonedDateTime configuredStart = windowing.start();
    ZonedDateTime start =
        configuredStart != null
            ? configuredStart
            : resumeFrom.orElseThrow(this::noStart).toZonedDateTime(zone);
    windows =
        TimeWindow.split(
            table.name(),
            windowing,
            configuredStart != null ? configuredStart : windowing.interval().floor(start),
            start,
            Objects.requireNonNullElse(windowing.end(), now));
    pending = new ArrayDeque<>(windows);
    parent =
        RunLogEntry.of(
            table.name(),
            windowing.catchUp() ? RunLogEntry.Kind.CATCHUP : RunLogEntry.Kind.BACKFILL,
            List.of(
                watermarks.suffix(),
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

  /**
   * Skips the windows that have succeeded before. A catch-up skips none beyond the watermark, since
   * only reading a window advances it.
   */
  void skipFinished(RunLog log) throws SQLException {
    Set<TimeWindow> finished = log.finished(parent, windows);
    pending.removeIf(
        window ->
            finished.contains(window)
                && (!windowing.catchUp()
                    || resumeFrom
                        .filter(saved -> !saved.isSurelyBefore(watermarkAt(window.end())))
                        .isPresent()));
    skipped = windows.size() - pending.size();
  }

  @Override
  public QueryTable table() {
    return table;
  }

  @Override
  public List<String> describePlan() {
    Set<TimeWindow> due = Set.copyOf(pending);
    List<String> lines = new ArrayList<>();
    lines.add(
        "%s: %s of %s of %s windows."
            .formatted(table.name(), kindName(), pending.size(), windows.size()));
    for (TimeWindow window : windows) {
      lines.add(
          "  %s  [%s, %s)%s"
              .formatted(
                  window.label(),
                  startsAtWatermark(window) ? "the mark" : window.start().toOffsetDateTime(),
                  window.end().toOffsetDateTime(),
                  due.contains(window) ? "" : "  done before"));
    }
    return lines;
  }

  @Override
  public boolean begin(QuerySource source, PassListener listener) {
    if (!windowing.catchUp()) {
      return true;
    }
    firstPending = pending.peek();
    String subject = table.name() + ", " + kindName();
    try {
      probeSource(source);
    } catch (SQLException e) {
      probeFailure = source.explain(e, "reading " + table.source().name());
    } catch (EspelhoException e) {
      probeFailure = e;
    }
    warnings.forEach(warning -> listener.warn("Warning: " + subject + ": " + warning));
    if (probeFailure != null) {
      listener.error(subject + " failed. " + probeFailure.getMessage());
      // The other tables need a new connection, if this one was lost.
      source.endSnapshot();
    }
    return probeFailure == null;
  }

  private void probeSource(QuerySource source) throws SQLException {
    Optional<Watermark> saved = watermarks.watermark();
    WatermarkProbe probe = new WatermarkProbe(table, saved, source);
    warnings.addAll(
        probe.checkForMissedRows(
            probe.ceiling(table.filter()), saved.isEmpty() && firstPending != null, now));
    if (firstPending != null
        && !startsAtWatermark(firstPending)
        && (saved.isPresent() || watermarks.discardReason().isPresent())) {
      // If the saved watermark is invalid, every earlier row counts as unread.
      SqlCondition unread =
          saved
              .map(watermark -> probe.compare(Comparison.AT_OR_BELOW, watermark).negated())
              .orElse(SqlCondition.ALWAYS)
              .and(probe.compare(Comparison.BELOW, watermarkAt(firstPending.start())));
      hasGap = source.count(table.source(), table.filter().and(unread)) > 0;
    }
    if (watermarks.discardReason().isPresent()) {
      warnings.add(
          "The saved mark no longer holds, because %s.%s"
              .formatted(
                  watermarks.discardReason().get(),
                  hasGap
                      ? " The rows before start are not read again, so no new mark is saved. Run once without catchup, or give an earlier start."
                      : ""));
    } else if (hasGap) {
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
  public RunInterval resolveInterval(RunLogEntry run, QuerySource source) throws SQLException {
    TimeWindow window = requireNonNull(run.window());
    List<SourceColumn> fields = windowing.catchUp() ? table.watermark() : List.of(field());
    Watermark lower = lower(window);
    Watermark upper = watermarkAt(window.end());
    SqlCondition within =
        source
            .compare(table.source(), fields, Comparison.AT_OR_ABOVE, lower)
            .and(source.compare(table.source(), fields, Comparison.BELOW, upper));
    boolean firstRun = window.equals(firstPending) && watermarks.watermark().isEmpty();
    SqlCondition where =
        table
            .filter()
            .and(firstRun ? within.or(source.withoutWatermark(List.of(field()))) : within);
    String period = StampColumns.period(table, window.start(), window.label());
    return new RunInterval(
        where,
        new RunScope(false, period != null, period),
        new RunLog.Bounds(Optional.of(lower), Optional.of(upper)),
        windowing.catchUp()
            ? new WatermarkProbe(table, watermarks.watermark(), source)
                .ceiling(table.filter().and(within))
            : Optional.empty(),
        watermarks.watermark(),
        List.of());
  }

  /**
   * A window's lower bound. The first one reaches back to the watermark's ties and overlap,
   * whatever start says.
   */
  private Watermark lower(TimeWindow window) {
    Watermark start = watermarkAt(window.start());
    return resumeFrom
        .filter(
            from ->
                startsAtWatermark(window)
                    || (window.equals(firstPending) && !hasGap && from.isSurelyBefore(start)))
        .orElse(start);
  }

  @Override
  public boolean isHalted() {
    return probeFailure != null || (failed > 0 && !windowing.continueOnFailure());
  }

  @Override
  public void saveWatermark(PostgresSession session, RunLogEntry run, Optional<Watermark> reached)
      throws SQLException {
    if (windowing.catchUp() && failed == 0 && !hasGap) {
      watermarks.save(session, run.id(), reached);
    }
  }

  @Override
  public String countEnded(RunLogEntry run, Optional<RunCounts> published) {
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
  public void finish(RunLog log, PassListener listener) throws SQLException {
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
                Optional.of(watermarkAt(windows.get(0).start())),
                Optional.of(watermarkAt(windows.get(windows.size() - 1).end())));
    if (probeFailure != null) {
      log.failed(parent, bounds, totals, String.valueOf(probeFailure.getMessage()));
    } else if (failed + left == 0) {
      log.succeeded(parent, bounds, totals, warnings);
    } else {
      log.failed(parent, bounds, totals, summary + ".");
    }
    listener.info("%s, %s: %s; %s.".formatted(table.name(), kindName(), summary, totals));
  }

  private boolean startsAtWatermark(TimeWindow window) {
    return windowing.start() == null && window.equals(windows.get(0));
  }

  private Watermark watermarkAt(ZonedDateTime time) {
    return Watermark.at(time, field().kind(), zone);
  }

  private SourceColumn field() {
    return requireNonNull(table.windowColumn());
  }

  private String kindName() {
    return windowing.catchUp() ? "catch-up" : "backfill";
  }

  private EspelhoException noStart() {
    return new EspelhoException(
        EspelhoException.Kind.MISCONFIGURED,
        "The catch-up of %s has no start, and the table has no saved mark%s. Give it a start, or run once without catchup."
            .formatted(
                table.name(),
                watermarks.discardReason().map(why -> " that holds, because " + why).orElse("")));
  }
}
