package espelho.query;

import espelho.config.ExtractionSettings;
import espelho.config.ExtractionSettings.Mode;
import espelho.config.StrftimeFormat;
import espelho.model.SourceColumn;
import espelho.query.plan.ModeFilledColumns;
import espelho.query.plan.QueryTable;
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
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A table that is read in one run: from its watermark on, or whole. */
final class SingleRunTablePass extends TablePass {
  private final @Nullable String period;
  private boolean started;

  /** If the table keeps periods, the run is for the one that contains {@code inPeriod}. */
  SingleRunTablePass(
      QueryTable table, WatermarkStore watermarks, ZonedDateTime now, ZonedDateTime inPeriod) {
    super(table, watermarks, now);
    ExtractionSettings.Period periods = table.settings().period();
    if (periods == null) {
      period = null;
    } else {
      ZonedDateTime start = periods.length().floor(inPeriod);
      String label = StrftimeFormat.standard(periods.length()).format(start);
      period = ModeFilledColumns.period(table, start, label);
    }
  }

  @Override
  List<String> describePlan() {
    String rows = watermarks.watermark().isPresent() ? "the rows from its mark on" : "all rows";
    String effect =
        period != null ? ", as period " + period : replaces() ? ", in place of what it holds" : "";
    return List.of("%s: %s of %s%s.".formatted(table.name(), table.mode(), rows, effect));
  }

  @Override
  boolean hasNext() {
    return !started;
  }

  @Override
  RunLogEntry next(QueryRunLog log, Instant startedAt) throws SQLException {
    started = true;
    Optional<Watermark> saved = watermarks.watermark();
    Kind kind = saved.isPresent() ? Kind.INCREMENTAL : Kind.FULL;
    List<?> work = Arrays.asList(table.definition(), period, saved.map(it -> List.of(it.texts())));
    RunLogEntry run = RunLogEntry.of(table.name(), kind, work, startedAt);
    log.running(run);
    return run;
  }

  @Override
  RunInterval resolveInterval(RunLogEntry run, QuerySource source) throws SQLException {
    RunTargetScope scope = new RunTargetScope(watermarks.watermark().isEmpty(), replaces(), period);
    List<SourceColumn> fields = table.watermark();
    if (fields.isEmpty()) {
      return new RunInterval(
          table.filter(),
          scope,
          QueryRunLog.Bounds.NONE,
          Optional.empty(),
          Optional.empty(),
          List.of());
    }
    Optional<Watermark> saved = watermarks.watermark();
    WatermarkProbe probe = new WatermarkProbe(table, saved, source);
    Optional<Watermark> ceiling = probe.ceiling(table.filter());
    List<String> warnings = new ArrayList<>();
    watermarks
        .discardReason()
        .ifPresent(why -> warnings.add("All rows were read again, because " + why + "."));
    warnings.addAll(probe.checkForMissedRows(ceiling, saved.isEmpty(), now));
    Optional<Watermark> lower = watermarks.nextLowerBound();
    Optional<Watermark> upper = ceiling.or(() -> saved);
    SqlCondition where;
    if (scope.replaces()) {
      // Read everything, or rows above the ceiling would be taken for deleted.
      where = SqlCondition.ALWAYS;
    } else if (lower.isEmpty()) {
      SqlCondition nulls = source.withoutWatermark(fields);
      where =
          upper.map(bound -> probe.compare(Comparison.AT_OR_BELOW, bound).or(nulls)).orElse(nulls);
    } else {
      // Includes the watermark itself: a row with an equal value may have been committed later.
      SqlCondition from = probe.compare(Comparison.AT_OR_ABOVE, lower.get());
      where = from.and(probe.compare(Comparison.AT_OR_BELOW, upper.orElseThrow()));
    }
    QueryRunLog.Bounds bounds = new QueryRunLog.Bounds(lower, upper);
    Optional<Watermark> overlapped = lower.equals(saved) ? Optional.empty() : saved;
    return new RunInterval(table.filter().and(where), scope, bounds, ceiling, overlapped, warnings);
  }

  /**
   * Whether the run replaces the table's rows. An upsert table that starts over is emptied in the
   * transaction that refills it.
   */
  private boolean replaces() {
    return table.mode().isSnapshot() || (table.mode() == Mode.UPSERT && watermarks.startsOver());
  }

  @Override
  String countPublished(RunLogEntry run, RunCounts counts) {
    return runName();
  }

  @Override
  String countFailed(RunLogEntry run, String why) {
    return runName();
  }

  private String runName() {
    return table.name() + (period == null ? "" : ", period " + period);
  }
}
