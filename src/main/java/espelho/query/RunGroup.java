package espelho.query;

import static java.util.Objects.requireNonNull;

import espelho.config.PipelineSettings;
import espelho.config.QuerySourceSettings;
import espelho.connector.postgres.session.PostgresSession;
import espelho.model.EspelhoException;
import espelho.query.job.ExtractionJob;
import espelho.query.job.ExtractionPlan;
import espelho.query.job.ReadCounts;
import espelho.query.job.TableRead;
import espelho.query.plan.QueryTable;
import espelho.query.plan.StampColumns;
import espelho.query.source.QuerySource;
import espelho.query.source.SqlCondition;
import espelho.query.store.ControlTables;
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
 * The runs that one Flink job extracts: fixed at one moment of the source, staged together,
 * published in order.
 */
final class RunGroup {

  /** What all groups of a pass share. */
  record Setting(
      String name,
      PipelineSettings pipeline,
      PostgresSession session,
      QuerySource origin,
      ControlTables schema,
      RunLog log,
      QueryOwnership ownership,
      RunPublisher publisher,
      ExtractionJob job,
      int readers,
      PassListener reporter,
      CompletableFuture<?> stop) {}

  /** A run on its way. It has a read unless its interval could not be fixed. */
  private static final class Step {
    private final TablePass tablePass;
    private final RunLogEntry run;
    private @Nullable RunInterval interval;
    private @Nullable RunStagingTable staging;
    private @Nullable TableRead read;
    private ReadCounts tally = new ReadCounts(0, 0, Optional.empty());

    Step(TablePass tablePass, RunLogEntry run) {
      this.tablePass = tablePass;
      this.run = run;
    }
  }

  private final Setting pass;
  private final QuerySource source;
  private final List<Step> steps = new ArrayList<>();

  /** The queries whose tables could not be locked, and why. */
  private final Map<String, SQLException> unlocked = new HashMap<>();

  RunGroup(Setting pass) {
    this.pass = pass;
    source = pass.origin();
  }

  /** Takes up to so many of the next runs, and returns whether all were published. */
  boolean run(List<TablePass> courses, int size) throws SQLException {
    for (TablePass tablePass : courses) {
      while (steps.size() < size && tablePass.hasNext()) {
        steps.add(new Step(tablePass, tablePass.next(pass.log(), Instant.now())));
      }
    }
    extract();
    boolean whole = true;
    for (Step step : steps) {
      whole &= conclude(step);
      if (step.staging != null) {
        step.staging.drop();
      }
    }
    return whole;
  }

  private void extract() throws SQLException {
    try {
      Optional<String> moment = freeze();
      if (moment.isEmpty()) {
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
                pipeline.target(),
                pipeline.sourceTimeZone(),
                moment.get(),
                reading.stream().map(step -> requireNonNull(step.read)).toList());
        List<ReadCounts> tallies =
            pass.job()
                .run(
                    plan,
                    rows ->
                        pass.reporter()
                            .say(
                                String.format(Locale.ROOT, "Reading: %,d rows are staged.", rows)));
        for (int i = 0; i < tallies.size(); i++) {
          reading.get(i).tally = tallies.get(i);
        }
      }
    } finally {
      source.thaw();
    }
  }

  private Optional<String> freeze() {
    EspelhoException failure;
    try {
      return Optional.of(
          source.freeze(steps.stream().map(this::query).distinct().toList(), unlocked::put));
    } catch (SQLException e) {
      failure = source.explain(e, "taking a snapshot");
    } catch (EspelhoException e) {
      failure = e;
    }
    for (Step step : steps) {
      step.tally = ReadCounts.failed(failure);
    }
    return Optional.empty();
  }

  /** Touches every table that the step will read. */
  private String query(Step step) {
    QueryTable table = step.tablePass.table();
    return source.select(table.source(), table.layout().fields()) + table.filter().where();
  }

  private void prepare(Step step) throws SQLException {
    QueryTable table = step.tablePass.table();
    SQLException refusal = unlocked.get(query(step));
    if (refusal != null) {
      step.tally = ReadCounts.failed(source.explain(refusal, "reading " + table.source().name()));
      return;
    }
    RunInterval interval;
    List<SqlCondition> ranges;
    try {
      interval = step.tablePass.fix(step.run, source);
      ranges =
          source.ranges(
              table.source(),
              interval.where(),
              interval.scope().wide(),
              interval.scope().replaces(),
              pass.readers());
    } catch (SQLException e) {
      step.tally = ReadCounts.failed(source.explain(e, "reading " + table.source().name()));
      return;
    } catch (EspelhoException e) {
      step.tally = ReadCounts.failed(e);
      return;
    }
    step.interval = interval;
    step.staging = RunStagingTable.create(pass.session(), pass.schema(), table, step.run);
    step.read =
        new TableRead(
            table.layout(),
            source.select(table.source(), table.layout().fields()),
            ranges.stream().map(interval.where()::and).toList(),
            interval.scope().replaces(),
            StampColumns.values(table, interval.scope().period()),
            step.staging.copyStatement());
  }

  private boolean conclude(Step step) throws SQLException {
    RunLog.Bounds bounds = step.interval == null ? RunLog.Bounds.NONE : step.interval.bounds();
    RunCounts read = new RunCounts(step.tally.rows(), 0, 0, 0, 0, 0);
    if (step.tablePass.isHalted() || pass.stop().isDone()) {
      // A window has no row yet, and its parent's tells how far they came.
      if (step.run.window() == null) {
        pass.log().failed(step.run, bounds, read, "The run was stopped.");
      }
      return false;
    }
    try {
      publish(step);
      return true;
    } catch (EspelhoException e) {
      pass.reporter()
          .complain(
              step.tablePass.ended(step.run, Optional.empty()) + " failed. " + e.getMessage());
      pass.log().failed(step.run, bounds, read, String.valueOf(e.getMessage()));
      return false;
    }
  }

  private void publish(Step step) {
    if (step.tally.failure().isPresent()) {
      throw step.tally.failure().get();
    }
    RunInterval interval = requireNonNull(step.interval);
    List<String> warnings = new ArrayList<>(interval.warnings());
    if (step.tally.removedNuls() > 0) {
      warnings.add(
          String.format(
              Locale.ROOT,
              "NUL characters, which PostgreSQL cannot store, were removed from text: %,d.",
              step.tally.removedNuls()));
    }
    RunCounts counts =
        pass.publisher()
            .publish(
                step.run,
                requireNonNull(step.staging),
                interval.scope(),
                step.tally.rows(),
                interval.ceiling(),
                warnings,
                (published, reached) -> {
                  step.tablePass.advance(
                      pass.session(),
                      step.run,
                      reached.filter(mark -> interval.vouchesFor(mark, published)));
                  pass.ownership().published(step.tablePass.table(), interval.scope());
                  pass.log().succeeded(step.run, interval.bounds(), published, warnings);
                });
    String subject = step.tablePass.ended(step.run, Optional.of(counts));
    pass.reporter().say(subject + ": " + counts + ".");
    warnings.forEach(warning -> pass.reporter().warn("Warning: " + subject + ": " + warning));
  }
}
