package espelho.query;

import espelho.config.ExtractionSettings;
import espelho.config.StrftimeFormat;
import espelho.connector.postgres.session.PostgresSession;
import espelho.model.SourceColumn;
import espelho.query.plan.QueryTable;
import espelho.query.plan.StampColumns;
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
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A table that is read in one run: from its watermark on, or whole. */
final class SingleRunPass implements TablePass {
  private final QueryTable table;
  private final WatermarkStore watermarks;
  private final ZonedDateTime now;
  private final @Nullable String period;
  private boolean started;

  /** If the table keeps periods, the run is for the one that contains {@code inPeriod}. */
  SingleRunPass(
      QueryTable table, WatermarkStore watermarks, ZonedDateTime now, ZonedDateTime inPeriod) {
    this.table = table;
    this.watermarks = watermarks;
    this.now = now;
    ExtractionSettings.Period periods = table.settings().period();
    if (periods == null) {
      period = null;
    } else {
      ZonedDateTime start = periods.length().floor(inPeriod);
      period =
          StampColumns.period(
              table, start, StrftimeFormat.standard(periods.length()).format(start));
    }
  }

  @Override
  public QueryTable table() {
    return table;
  }

  @Override
  public List<String> describePlan() {
    return List.of(
        "%s: %s of %s%s%s."
            .formatted(
                table.name(),
                table.settings().mode(),
                watermarks.watermark().isPresent() ? "the rows from its mark on" : "all rows",
                period == null ? "" : ", as period " + period,
                replaces() && period == null ? ", in place of what it holds" : ""));
  }

  @Override
  public boolean begin(QuerySource source, PassListener listener) {
    return true;
  }

  @Override
  public boolean hasNext() {
    return !started;
  }

  @Override
  public RunLogEntry next(RunLog log, Instant startedAt) throws SQLException {
    started = true;
    RunLogEntry run =
        RunLogEntry.of(
            table.name(),
            watermarks.watermark().isPresent()
                ? RunLogEntry.Kind.INCREMENTAL
                : RunLogEntry.Kind.FULL,
            Arrays.asList(
                table.definition(),
                period,
                watermarks.watermark().map(saved -> List.of(saved.texts()))),
            startedAt);
    log.running(run);
    return run;
  }

  @Override
  public RunInterval resolveInterval(RunLogEntry run, QuerySource source) throws SQLException {
    RunScope scope = new RunScope(watermarks.watermark().isEmpty(), replaces(), period);
    List<SourceColumn> fields = table.watermark();
    if (fields.isEmpty()) {
      return new RunInterval(
          table.filter(), scope, RunLog.Bounds.NONE, Optional.empty(), Optional.empty(), List.of());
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
      where =
          upper
              .map(
                  bound ->
                      probe
                          .compare(Comparison.AT_OR_BELOW, bound)
                          .or(source.withoutWatermark(fields)))
              .orElse(source.withoutWatermark(fields));
    } else {
      // Includes the watermark itself, since a row with an equal value may have been committed
      // later.
      where =
          probe
              .compare(Comparison.AT_OR_ABOVE, lower.get())
              .and(probe.compare(Comparison.AT_OR_BELOW, upper.orElseThrow()));
    }
    return new RunInterval(
        table.filter().and(where),
        scope,
        new RunLog.Bounds(lower, upper),
        ceiling,
        lower.equals(saved) ? Optional.empty() : saved,
        warnings);
  }

  /**
   * Whether the run replaces the table's rows. An upsert table that starts over is emptied in the
   * transaction that refills it.
   */
  private boolean replaces() {
    ExtractionSettings.Mode mode = table.settings().mode();
    return mode.isSnapshot() || (mode == ExtractionSettings.Mode.UPSERT && watermarks.startsOver());
  }

  @Override
  public boolean isHalted() {
    return false;
  }

  @Override
  public void saveWatermark(PostgresSession session, RunLogEntry run, Optional<Watermark> reached)
      throws SQLException {
    watermarks.save(session, run.id(), reached);
  }

  @Override
  public String countEnded(RunLogEntry run, Optional<RunCounts> published) {
    return table.name() + (period == null ? "" : ", period " + period);
  }

  @Override
  public void finish(RunLog log, PassListener listener) {}
}
