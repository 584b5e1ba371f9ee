package espelho.query;

import static java.util.Objects.requireNonNull;

import espelho.config.WindowSettings;
import espelho.model.EspelhoException;
import espelho.model.SourceColumn;
import espelho.query.plan.ModeFilledColumns;
import espelho.query.plan.QueryTable;
import espelho.query.plan.TimeWindow;
import espelho.query.source.QuerySource;
import espelho.query.source.QuerySource.Comparison;
import espelho.query.source.SqlCondition;
import espelho.query.source.Watermark;
import espelho.query.store.QueryRunLog;
import espelho.query.store.RunCounts;
import espelho.query.store.RunLogEntry;
import espelho.query.store.RunLogEntry.Kind;
import espelho.query.store.RunTargetScope;
import espelho.query.store.WatermarkStore;
import java.sql.SQLException;
import java.time.Instant;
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
final class TimeWindowTablePass extends TablePass {
  private final WindowSettings windowing;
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

  /** Added to the parent's error, which is all that {@code status} shows. */
  private String firstFailure = "";

  private RunCounts totals = RunCounts.NONE;
  private int skipped;
  private int succeeded;
  private int failed;
  private boolean begun;
  private boolean hasGap;

  TimeWindowTablePass(QueryTable table, WatermarkStore watermarks, ZonedDateTime now) {
    super(table, watermarks, now);
    windowing = requireNonNull(table.settings().window());
    resumeFrom = watermarks.nextLowerBound().filter(saved -> windowing.catchUp());
    ZonedDateTime given = windowing.start();
    ZonedDateTime start =
        given != null
            ? given
            : resumeFrom.orElseThrow(this::noStart).toZonedDateTime(now.getZone());
    ZonedDateTime anchor = given != null ? given : windowing.interval().floor(start);
    ZonedDateTime end = Objects.requireNonNullElse(windowing.end(), now);
    windows = TimeWindow.split(table.name(), windowing, anchor, start, end);
    pending = new ArrayDeque<>(windows);
    List<Object> work =
        new ArrayList<>(
            List.of(
                watermarks.suffix(),
                table.definition(),
                table.mode(),
                field().name(),
                start,
                windowing.interval(),
                windowing.labels().written(),
                watermarks.columns().stream().sorted().toList()));
    if (table.mapping().shaping().hasMasks()) {
      // Release 0.1.0 kept no load record of a backfill, which would show that it had no masks.
      work.add(table.mapping().shaping().describeMasks());
    }
    Kind kind = windowing.catchUp() ? Kind.CATCHUP : Kind.BACKFILL;
    parent = RunLogEntry.of(table.name(), kind, work, now.toInstant());
  }

  /**
   * Skips the windows that have succeeded before. A catch-up skips none beyond the watermark, since
   * only reading a window advances it.
   */
  void skipFinished(QueryRunLog log) throws SQLException {
    Set<TimeWindow> finished = log.finished(parent, windows);
    pending.removeIf(
        window -> finished.contains(window) && (!windowing.catchUp() || isBehindWatermark(window)));
    skipped = windows.size() - pending.size();
  }

  private boolean isBehindWatermark(TimeWindow window) {
    return resumeFrom.isPresent() && !resumeFrom.get().isSurelyBefore(watermarkAt(window.end()));
  }

  @Override
  List<String> describePlan() {
    Set<TimeWindow> due = Set.copyOf(pending);
    List<String> lines = new ArrayList<>();
    lines.add(
        "%s: %s of %s of %s windows."
            .formatted(table.name(), kindName(), pending.size(), windows.size()));
    for (TimeWindow window : windows) {
      Object from = startsAtWatermark(window) ? "the mark" : window.start().toOffsetDateTime();
      String done = due.contains(window) ? "" : "  done before";
      lines.add(
          "  %s  [%s, %s)%s"
              .formatted(window.label(), from, window.end().toOffsetDateTime(), done));
    }
    return lines;
  }

  @Override
  boolean begin(QuerySource source, QueryPassListener listener) {
    if (!windowing.catchUp()) {
      return true;
    }
    firstPending = pending.peek();
    String subject = table.name() + ", " + kindName();
    try {
      probeSource(source);
    } catch (SQLException | EspelhoException e) {
      probeFailure = source.explainAny(e, "reading " + table.source().name());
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
          "The saved mark no longer holds, because %s.".formatted(watermarks.discardReason().get())
              + (hasGap
                  ? " The rows before start are not read again, so no new mark is saved. Run once without catchup, or give an earlier start."
                  : ""));
    } else if (hasGap) {
      warnings.add(
          "There are unread rows between the saved mark and start, so the mark stays where it is. Remove start to catch up from the mark.");
    }
  }

  @Override
  boolean hasNext() {
    return !pending.isEmpty() && !isHalted();
  }

  @Override
  RunLogEntry next(QueryRunLog log, Instant startedAt) throws SQLException {
    if (!begun) {
      log.running(parent);
      begun = true;
    }
    return parent.child(pending.remove(), startedAt);
  }

  @Override
  RunInterval resolveInterval(RunLogEntry run, QuerySource source) throws SQLException {
    TimeWindow window = requireNonNull(run.window());
    List<SourceColumn> fields = windowing.catchUp() ? table.watermark() : List.of(field());
    Watermark lower = lower(window);
    Watermark upper = watermarkAt(window.end());
    SqlCondition from = source.compare(fields, Comparison.AT_OR_ABOVE, lower);
    SqlCondition within = from.and(source.compare(fields, Comparison.BELOW, upper));
    boolean firstRun = window.equals(firstPending) && watermarks.watermark().isEmpty();
    SqlCondition rows = firstRun ? within.or(source.withoutWatermark(List.of(field()))) : within;
    WatermarkProbe probe = new WatermarkProbe(table, watermarks.watermark(), source);
    String period = ModeFilledColumns.period(table, window.start(), window.label());
    return new RunInterval(
        table.filter().and(rows),
        new RunTargetScope(false, period != null, period),
        new QueryRunLog.Bounds(Optional.of(lower), Optional.of(upper)),
        windowing.catchUp() ? probe.ceiling(table.filter().and(within)) : Optional.empty(),
        watermarks.watermark(),
        List.of());
  }

  /**
   * A window's lower bound. The first one reaches back to the watermark's ties and overlap,
   * whatever start says.
   */
  private Watermark lower(TimeWindow window) {
    Watermark start = watermarkAt(window.start());
    boolean reachesBack = window.equals(firstPending) && !hasGap;
    return resumeFrom
        .filter(from -> startsAtWatermark(window) || (reachesBack && from.isSurelyBefore(start)))
        .orElse(start);
  }

  @Override
  boolean isHalted() {
    return probeFailure != null || (failed > 0 && !windowing.continueOnFailure());
  }

  @Override
  boolean savesWatermark() {
    return windowing.catchUp() && failed == 0 && !hasGap;
  }

  @Override
  String countPublished(RunLogEntry run, RunCounts counts) {
    succeeded++;
    totals = totals.plus(counts);
    return runName(run);
  }

  @Override
  String countFailed(RunLogEntry run, String why) {
    if (failed++ == 0) {
      firstFailure = " Window %s: %s".formatted(requireNonNull(run.window()).label(), why);
    }
    return runName(run);
  }

  private String runName(RunLogEntry run) {
    String label = requireNonNull(run.window()).label();
    return "%s, window %s (%s of %s)"
        .formatted(table.name(), label, skipped + succeeded + failed, windows.size());
  }

  @Override
  void finish(QueryRunLog log, QueryPassListener listener) throws SQLException {
    int left = windows.size() - skipped - succeeded - failed;
    String summary =
        "%s of %s windows published".formatted(succeeded, windows.size())
            + (skipped == 0 ? "" : ", " + skipped + " done before (--force runs them again)")
            + (failed == 0 ? "" : ", " + failed + " failed")
            + (left == 0 ? "" : ", " + left + " not run");
    QueryRunLog.Bounds bounds =
        windows.isEmpty()
            ? QueryRunLog.Bounds.NONE
            : new QueryRunLog.Bounds(
                Optional.of(watermarkAt(windows.get(0).start())),
                Optional.of(watermarkAt(windows.get(windows.size() - 1).end())));
    if (probeFailure != null) {
      log.failed(parent, bounds, totals, String.valueOf(probeFailure.getMessage()));
    } else if (failed + left == 0) {
      log.succeeded(parent, bounds, totals, warnings);
    } else {
      log.failed(parent, bounds, totals, summary + "." + firstFailure);
    }
    listener.info("%s, %s: %s; %s.".formatted(table.name(), kindName(), summary, totals));
  }

  private boolean startsAtWatermark(TimeWindow window) {
    return windowing.start() == null && window.equals(windows.get(0));
  }

  private Watermark watermarkAt(ZonedDateTime time) {
    return Watermark.at(time, field().kind(), now.getZone());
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
