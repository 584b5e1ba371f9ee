package espelho.query;

import espelho.config.ExtractionSettings;
import espelho.config.StrftimeFormat;
import espelho.connector.postgres.session.PostgresSession;
import espelho.model.SourceColumn;
import espelho.query.plan.QueryTable;
import espelho.query.plan.StampColumns;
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
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A table that is read in one run: from its mark, or whole. */
final class SingleRunPass implements TablePass {
  private final QueryTable table;
  private final WatermarkStore state;
  private final ZonedDateTime now;
  private final @Nullable String period;
  private boolean taken;

  /** The period, if the table keeps any, is the one that holds {@code inPeriod}. */
  SingleRunPass(QueryTable table, WatermarkStore state, ZonedDateTime now, ZonedDateTime inPeriod) {
    this.table = table;
    this.state = state;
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
  public List<String> outline() {
    return List.of(
        "%s: %s of %s%s%s."
            .formatted(
                table.name(),
                table.settings().mode(),
                state.mark().isPresent() ? "the rows from its mark on" : "all rows",
                period == null ? "" : ", as period " + period,
                replaces() && period == null ? ", in place of what it holds" : ""));
  }

  @Override
  public boolean begin(QuerySource source, PassListener reporter) {
    return true;
  }

  @Override
  public boolean hasNext() {
    return !taken;
  }

  @Override
  public RunLogEntry next(RunLog log, Instant startedAt) throws SQLException {
    taken = true;
    RunLogEntry run =
        RunLogEntry.of(
            table.name(),
            state.mark().isPresent() ? RunLogEntry.Kind.INCREMENTAL : RunLogEntry.Kind.FULL,
            Arrays.asList(
                table.definition(), period, state.mark().map(mark -> List.of(mark.texts()))),
            startedAt);
    log.running(run);
    return run;
  }

  @Override
  public RunInterval fix(RunLogEntry run, QuerySource source) throws SQLException {
    RunScope scope = new RunScope(state.mark().isEmpty(), replaces(), period);
    List<SourceColumn> fields = table.watermark();
    if (fields.isEmpty()) {
      return new RunInterval(
          table.filter(), scope, RunLog.Bounds.NONE, Optional.empty(), Optional.empty(), List.of());
    }
    Optional<Watermark> mark = state.mark();
    WatermarkProbe survey = new WatermarkProbe(table, mark, source);
    Optional<Watermark> ceiling = survey.ceiling(table.filter());
    List<String> warnings = new ArrayList<>();
    state.lapse().ifPresent(why -> warnings.add("All rows were read again, because " + why + "."));
    warnings.addAll(survey.examine(ceiling, mark.isEmpty(), now));
    Optional<Watermark> lower = state.resumption();
    Optional<Watermark> upper = ceiling.or(() -> mark);
    SqlCondition where;
    if (scope.replaces()) {
      // A row above the ceiling has not vanished.
      where = SqlCondition.ALWAYS;
    } else if (lower.isEmpty()) {
      where =
          upper
              .map(bound -> survey.compare(Side.AT_OR_BELOW, bound).or(source.unmarked(fields)))
              .orElse(source.unmarked(fields));
    } else {
      // From the mark itself, since a row that ties with it may have come later.
      where =
          survey
              .compare(Side.AT_OR_ABOVE, lower.get())
              .and(survey.compare(Side.AT_OR_BELOW, upper.orElseThrow()));
    }
    return new RunInterval(
        table.filter().and(where),
        scope,
        new RunLog.Bounds(lower, upper),
        ceiling,
        lower.equals(mark) ? Optional.empty() : mark,
        warnings);
  }

  /** Starting over empties a table of current rows, here in the transaction that fills it again. */
  private boolean replaces() {
    ExtractionSettings.Mode mode = table.settings().mode();
    return mode.isSnapshot() || (mode == ExtractionSettings.Mode.UPSERT && state.startsOver());
  }

  @Override
  public boolean isHalted() {
    return false;
  }

  @Override
  public void advance(PostgresSession session, RunLogEntry run, Optional<Watermark> reached)
      throws SQLException {
    state.save(session, run.id(), reached);
  }

  @Override
  public String ended(RunLogEntry run, Optional<RunCounts> published) {
    return table.name() + (period == null ? "" : ", period " + period);
  }

  @Override
  public void finish(RunLog log, PassListener reporter) {}
}
