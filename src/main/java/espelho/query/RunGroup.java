package espelho.query;

import static java.util.Objects.requireNonNull;

import espelho.config.PipelineSettings;
import espelho.config.QuerySourceSettings;
import espelho.model.EspelhoException;
import espelho.query.job.ExtractionJob;
import espelho.query.job.ExtractionPlan;
import espelho.query.job.ReadCounts;
import espelho.query.job.TableRead;
import espelho.query.plan.QueryTable;
import espelho.query.plan.StampColumns;
import espelho.query.source.QuerySource;
import espelho.query.source.SqlCondition;
import espelho.query.store.RunCounts;
import espelho.query.store.RunLog;
import espelho.query.store.RunLogEntry;
import espelho.query.store.RunPublisher;
import espelho.query.store.RunStagingTable;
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
 * The runs that one Flink job extracts: read from one snapshot of the source, staged together, and
 * published in order.
 */
final class RunGroup {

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

  private final PassContext pass;
  private final RunPublisher publisher;
  private final ExtractionJob job;
  private final int readers;
  private final PassListener listener;
  private final CompletableFuture<?> stop;
  private final QuerySource source;
  private final List<Step> steps = new ArrayList<>();

  /** The queries whose tables could not be locked, and why. */
  private final Map<String, SQLException> lockFailures = new HashMap<>();

  RunGroup(
      PassContext pass,
      RunPublisher publisher,
      ExtractionJob job,
      int readers,
      PassListener listener,
      CompletableFuture<?> stop) {
    this.pass = pass;
    this.publisher = publisher;
    this.job = job;
    this.readers = readers;
    this.listener = listener;
    this.stop = stop;
    source = pass.source();
  }

  /** Executes up to {@code size} of the next runs, and returns whether all were published. */
  boolean run(List<TablePass> tablePasses, int size) throws SQLException {
    for (TablePass tablePass : tablePasses) {
      while (steps.size() < size && tablePass.hasNext()) {
        steps.add(new Step(tablePass, tablePass.next(pass.log(), Instant.now())));
      }
    }
    extract();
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
    try {
      Optional<String> snapshot = openSnapshot();
      if (snapshot.isEmpty()) {
        return;
      }
      for (Step step : steps) {
        prepare(step);
      }
      List<Step> reading = steps.stream().filter(step -> step.read != null).toList();
      if (!reading.isEmpty()) {
        PipelineSettings pipeline = pass.pipeline();
        ExtractionPlan plan =
            new ExtractionPlan(
                pass.name() + " copy",
                (QuerySourceSettings) pipeline.source(),
                pipeline.postgres(),
                pipeline.sourceTimeZone(),
                snapshot.get(),
                reading.stream().map(step -> requireNonNull(step.read)).toList());
        List<ReadCounts> counts =
            job.run(
                plan,
                rows ->
                    listener.info(
                        String.format(Locale.ROOT, "Reading: %,d rows are staged.", rows)));
        for (int i = 0; i < counts.size(); i++) {
          reading.get(i).readCounts = counts.get(i);
        }
      }
    } finally {
      source.endSnapshot();
    }
  }

  private Optional<String> openSnapshot() {
    EspelhoException failure;
    try {
      return Optional.of(
          source.beginSnapshot(
              steps.stream().map(this::query).distinct().toList(), lockFailures::put));
    } catch (SQLException e) {
      failure = source.explain(e, "taking a snapshot");
    } catch (EspelhoException e) {
      failure = e;
    }
    for (Step step : steps) {
      step.readCounts = ReadCounts.failed(failure);
    }
    return Optional.empty();
  }

  /** A query that touches every source table that the step will read. */
  private String query(Step step) {
    QueryTable table = step.tablePass.table();
    return source.select(table.source(), table.layout().fields()) + table.filter().where();
  }

  private void prepare(Step step) throws SQLException {
    QueryTable table = step.tablePass.table();
    SQLException lockFailure = lockFailures.get(query(step));
    if (lockFailure != null) {
      step.readCounts =
          ReadCounts.failed(source.explain(lockFailure, "reading " + table.source().name()));
      return;
    }
    RunInterval interval;
    List<SqlCondition> ranges;
    try {
      interval = step.tablePass.resolveInterval(step.run, source);
      ranges =
          source.ranges(
              table.source(),
              interval.where(),
              interval.scope().unbounded(),
              interval.scope().replaces(),
              readers);
    } catch (SQLException e) {
      step.readCounts = ReadCounts.failed(source.explain(e, "reading " + table.source().name()));
      return;
    } catch (EspelhoException e) {
      step.readCounts = ReadCounts.failed(e);
      return;
    }
    step.interval = interval;
    step.staging = RunStagingTable.create(pass.session(), pass.controlTables(), table, step.run);
    step.read =
        new TableRead(
            table.layout(),
            source.select(table.source(), table.layout().fields()),
            ranges.stream().map(interval.where()::and).toList(),
            interval.scope().replaces(),
            StampColumns.values(table, interval.scope().period()),
            step.staging.copyStatement());
  }

  private boolean publishOrFail(Step step) throws SQLException {
    RunLog.Bounds bounds = step.interval == null ? RunLog.Bounds.NONE : step.interval.bounds();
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
      listener.error(
          step.tablePass.countEnded(step.run, Optional.empty()) + " failed. " + e.getMessage());
      pass.log().failed(step.run, bounds, read, String.valueOf(e.getMessage()));
      return false;
    }
  }

  private void publish(Step step) {
    if (step.readCounts.failure().isPresent()) {
      throw step.readCounts.failure().get();
    }
    RunInterval interval = requireNonNull(step.interval);
    List<String> warnings = new ArrayList<>(interval.warnings());
    if (step.readCounts.removedNuls() > 0) {
      warnings.add(
          String.format(
              Locale.ROOT,
              "NUL characters, which PostgreSQL cannot store, were removed from text: %,d.",
              step.readCounts.removedNuls()));
    }
    RunCounts counts =
        publisher.publish(
            step.run,
            requireNonNull(step.staging),
            interval.scope(),
            step.readCounts.rows(),
            interval.ceiling(),
            warnings,
            (published, reached) -> {
              step.tablePass.saveWatermark(
                  pass.session(),
                  step.run,
                  reached.filter(watermark -> interval.maySave(watermark, published)));
              pass.ownership().published(step.tablePass.table(), interval.scope());
              pass.log().succeeded(step.run, interval.bounds(), published, warnings);
            });
    String runName = step.tablePass.countEnded(step.run, Optional.of(counts));
    listener.info(runName + ": " + counts + ".");
    warnings.forEach(warning -> listener.warn("Warning: " + runName + ": " + warning));
  }
}
