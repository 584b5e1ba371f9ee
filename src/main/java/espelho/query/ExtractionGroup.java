package espelho.query;

import static java.util.Objects.requireNonNull;

import espelho.config.PipelineSettings;
import espelho.config.QueriedSource;
import espelho.connector.postgres.write.LockedTables;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.query.job.ExtractionPlan;
import espelho.query.job.Extractor;
import espelho.query.job.ReadCounts;
import espelho.query.job.TableRead;
import espelho.query.plan.ModeFilledColumns;
import espelho.query.plan.QueryTable;
import espelho.query.source.QuerySource;
import espelho.query.source.SqlCondition;
import espelho.query.source.Watermark;
import espelho.query.store.QueryRunLog;
import espelho.query.store.RunCounts;
import espelho.query.store.RunLogEntry;
import espelho.query.store.RunPublisher;
import espelho.query.store.RunStagingTable;
import espelho.query.store.RunTargetScope;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The runs that are extracted at once: read from one snapshot of the source, staged together, and
 * published in order.
 */
final class ExtractionGroup {

  /** One run in progress. {@code read} stays null if its interval could not be determined. */
  private static final class Step {
    private final TablePass tablePass;
    private final RunLogEntry run;
    private @Nullable RunInterval interval;
    private @Nullable RunStagingTable staging;
    private @Nullable TableRead read;
    private ReadCounts readCounts = new ReadCounts(0, 0, Optional.empty());

    Step(TablePass tablePass, RunLogEntry run) {
      this.tablePass = tablePass;
      this.run = run;
    }
  }

  private final QueryPassContext pass;
  private final LockedTables live;
  private final Extractor extractor;
  private final CompletableFuture<?> stop;
  private final QueryPassListener listener;
  private final QuerySource source;
  private final List<Step> steps = new ArrayList<>();

  /** The queries whose tables could not be locked, and why. */
  private final Map<String, SQLException> lockFailures = new HashMap<>();

  ExtractionGroup(
      QueryPassContext pass,
      LockedTables live,
      Extractor extractor,
      QueryPassListener listener,
      CompletableFuture<?> stop) {
    this.pass = pass;
    this.live = live;
    this.extractor = extractor;
    this.stop = stop;
    this.listener = listener;
    source = pass.source();
  }

  /** Executes up to {@code size} of the next runs, and returns whether all were published. */
  boolean run(List<TablePass> tablePasses, int size) throws SQLException {
    for (TablePass tablePass : tablePasses) {
      while (steps.size() < size && tablePass.hasNext()) {
        steps.add(new Step(tablePass, tablePass.next(pass.log(), Instant.now())));
      }
    }
    try {
      extract();
    } finally {
      source.endSnapshot();
    }
    checkRestrictions();
    boolean allPublished = true;
    for (Step step : steps) {
      allPublished &= publishOrFail(step);
      if (step.staging != null) {
        step.staging.drop();
      }
    }
    return allPublished;
  }

  private void extract() throws SQLException {
    String snapshot;
    try {
      List<String> queries = steps.stream().map(this::query).distinct().toList();
      snapshot = source.beginSnapshot(queries, lockFailures::put);
    } catch (SQLException | EspelhoException e) {
      ReadCounts failed = ReadCounts.failed(source.explainAny(e, "taking a snapshot"));
      steps.forEach(step -> step.readCounts = failed);
      return;
    }
    for (Step step : steps) {
      prepare(step);
    }
    List<Step> reading = steps.stream().filter(step -> step.read != null).toList();
    if (reading.isEmpty()) {
      return;
    }
    PipelineSettings pipeline = pass.pipeline();
    ExtractionPlan plan =
        new ExtractionPlan(
            pass.name() + " copy",
            (QueriedSource) pipeline.source(),
            pipeline.postgres(),
            pipeline.sourceTimeZone(),
            snapshot,
            reading.stream().map(step -> requireNonNull(step.read)).toList());
    List<ReadCounts> counts = extractor.run(plan, pass.session(), listener::info, stop);
    for (int i = 0; i < counts.size(); i++) {
      reading.get(i).readCounts = counts.get(i);
    }
  }

  /** A mask or a policy may have come since the pass began. If so, nothing read is published. */
  private void checkRestrictions() {
    List<Step> staged = steps.stream().filter(step -> step.readCounts.failure().isEmpty()).toList();
    try {
      CheckFindings findings = new CheckFindings();
      source.checkRestrictions(
          staged.stream().map(step -> step.tablePass.table.fields()).distinct().toList(), findings);
      findings.throwIfProblems(EspelhoException.Kind.MISCONFIGURED);
    } catch (SQLException | EspelhoException e) {
      EspelhoException failure = source.explainAny(e, "looking for masks and row-level security");
      staged.forEach(step -> step.readCounts = ReadCounts.failed(failure));
    } finally {
      source.endSnapshot();
    }
  }

  /** A query that touches every source table that the step will read. */
  private String query(Step step) {
    QueryTable table = step.tablePass.table;
    return source.select(table.source(), table.layout().fields()) + table.filter().where();
  }

  private void prepare(Step step) throws SQLException {
    QueryTable table = step.tablePass.table;
    RunInterval interval;
    List<SqlCondition> ranges;
    try {
      SQLException lockFailure = lockFailures.get(query(step));
      if (lockFailure != null) {
        throw lockFailure;
      }
      interval = step.tablePass.resolveInterval(step.run, source);
      RunTargetScope scope = interval.scope();
      ranges =
          source.ranges(
              table.source(),
              interval.where(),
              scope.unbounded(),
              scope.replaces(),
              extractor.readers());
    } catch (SQLException | EspelhoException e) {
      step.readCounts = ReadCounts.failed(source.explainAny(e, "reading " + table.source().name()));
      return;
    }
    step.interval = interval;
    step.staging =
        RunStagingTable.create(
            pass.session(), pass.controlTables(), table, step.run, extractor.usesPassSession());
    step.read =
        new TableRead(
            table.layout(),
            source.select(table.source(), table.layout().fields()),
            ranges.stream().map(interval.where()::and).toList(),
            interval.scope().replaces(),
            ModeFilledColumns.values(table, interval.scope().period()),
            step.staging.copyStatement());
  }

  private boolean publishOrFail(Step step) throws SQLException {
    QueryRunLog.Bounds bounds =
        step.interval == null ? QueryRunLog.Bounds.NONE : step.interval.bounds();
    RunCounts read = new RunCounts(step.readCounts.rows(), 0, 0, 0, 0, 0);
    if (step.tablePass.isHalted() || stop.isDone()) {
      // A window has no row in the run log yet; its parent's row says how far the windows came.
      if (step.run.window() == null) {
        pass.log().failed(step.run, bounds, read, "The run was stopped.");
      }
      return false;
    }
    try {
      publish(step);
      return true;
    } catch (EspelhoException e) {
      String why = String.valueOf(e.getMessage());
      listener.failed(step.tablePass.countFailed(step.run, why), why);
      pass.log().failed(step.run, bounds, read, why);
      return false;
    }
  }

  private void publish(Step step) {
    if (step.readCounts.failure().isPresent()) {
      throw step.readCounts.failure().get();
    }
    RunInterval interval = requireNonNull(step.interval);
    List<String> warnings = new ArrayList<>(interval.warnings());
    long nuls = step.readCounts.removedNuls();
    if (nuls > 0) {
      warnings.add(
          "NUL characters, which PostgreSQL cannot store, were removed from text: "
              + String.format(Locale.ROOT, "%,d.", nuls));
    }
    RunPublisher.Bookkeeping bookkeeping =
        (published, reached) -> {
          if (step.tablePass.savesWatermark()) {
            Optional<Watermark> safe = reached.filter(it -> interval.maySave(it, published));
            step.tablePass.watermarks.save(pass.session(), step.run.id(), safe);
          }
          pass.ownership().published(step.tablePass.table, interval.scope());
          pass.log().succeeded(step.run, interval.bounds(), published, warnings);
        };
    RunPublisher publisher = new RunPublisher(live, requireNonNull(step.staging));
    long rows = step.readCounts.rows();
    RunCounts counts =
        publisher.publish(interval.scope(), rows, interval.ceiling(), warnings, bookkeeping);
    String runName = step.tablePass.countPublished(step.run, counts);
    listener.published(runName, counts);
    warnings.forEach(warning -> listener.warn("Warning: " + runName + ": " + warning));
  }
}
