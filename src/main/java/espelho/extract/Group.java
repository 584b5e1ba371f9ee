package espelho.extract;

import static java.util.Objects.requireNonNull;

import espelho.config.Pipeline;
import espelho.config.QuerySettings;
import espelho.extract.flow.ExtractionJob;
import espelho.extract.flow.JobPlan;
import espelho.extract.flow.Read;
import espelho.extract.flow.ReadTally;
import espelho.extract.origin.Condition;
import espelho.extract.origin.Origin;
import espelho.extract.plan.QueryTable;
import espelho.extract.plan.Stamps;
import espelho.extract.store.ControlTables;
import espelho.extract.store.Counts;
import espelho.extract.store.Publisher;
import espelho.extract.store.RunEntry;
import espelho.extract.store.RunLog;
import espelho.extract.store.Staging;
import espelho.model.EspelhoException;
import espelho.postgres.Session;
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
final class Group {

  /** What all groups of a pass share. */
  record Setting(
      String name,
      Pipeline pipeline,
      Session session,
      Origin origin,
      ControlTables schema,
      RunLog log,
      Ownership ownership,
      Publisher publisher,
      ExtractionJob job,
      int readers,
      Reporter reporter,
      CompletableFuture<?> stop) {}

  /** A run on its way. It has a read unless its interval could not be fixed. */
  private static final class Step {
    private final Course course;
    private final RunEntry run;
    private @Nullable Interval interval;
    private @Nullable Staging staging;
    private @Nullable Read read;
    private ReadTally tally = new ReadTally(0, 0, Optional.empty());

    Step(Course course, RunEntry run) {
      this.course = course;
      this.run = run;
    }
  }

  private final Setting pass;
  private final Origin origin;
  private final List<Step> steps = new ArrayList<>();

  /** The queries whose tables could not be locked, and why. */
  private final Map<String, SQLException> unlocked = new HashMap<>();

  Group(Setting pass) {
    this.pass = pass;
    origin = pass.origin();
  }

  /** Takes up to so many of the next runs, and returns whether all were published. */
  boolean run(List<Course> courses, int size) throws SQLException {
    for (Course course : courses) {
      while (steps.size() < size && course.hasNext()) {
        steps.add(new Step(course, course.next(pass.log(), Instant.now())));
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
        Pipeline pipeline = pass.pipeline();
        JobPlan plan =
            new JobPlan(
                pass.name() + " copy",
                (QuerySettings) pipeline.source(),
                pipeline.target(),
                pipeline.sourceTimeZone(),
                moment.get(),
                reading.stream().map(step -> requireNonNull(step.read)).toList());
        List<ReadTally> tallies =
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
      origin.thaw();
    }
  }

  private Optional<String> freeze() {
    EspelhoException failure;
    try {
      return Optional.of(
          origin.freeze(steps.stream().map(this::query).distinct().toList(), unlocked::put));
    } catch (SQLException e) {
      failure = origin.explain(e, "taking a snapshot");
    } catch (EspelhoException e) {
      failure = e;
    }
    for (Step step : steps) {
      step.tally = ReadTally.failed(failure);
    }
    return Optional.empty();
  }

  /** Touches every table that the step will read. */
  private String query(Step step) {
    QueryTable table = step.course.table();
    return origin.select(table.source(), table.layout().fields()) + table.filter().where();
  }

  private void prepare(Step step) throws SQLException {
    QueryTable table = step.course.table();
    SQLException refusal = unlocked.get(query(step));
    if (refusal != null) {
      step.tally = ReadTally.failed(origin.explain(refusal, "reading " + table.source().name()));
      return;
    }
    Interval interval;
    List<Condition> ranges;
    try {
      interval = step.course.fix(step.run, origin);
      ranges =
          origin.ranges(
              table.source(),
              interval.where(),
              interval.scope().wide(),
              interval.scope().replaces(),
              pass.readers());
    } catch (SQLException e) {
      step.tally = ReadTally.failed(origin.explain(e, "reading " + table.source().name()));
      return;
    } catch (EspelhoException e) {
      step.tally = ReadTally.failed(e);
      return;
    }
    step.interval = interval;
    step.staging = Staging.create(pass.session(), pass.schema(), table, step.run);
    step.read =
        new Read(
            table.layout(),
            origin.select(table.source(), table.layout().fields()),
            ranges.stream().map(interval.where()::and).toList(),
            interval.scope().replaces(),
            Stamps.values(table, interval.scope().period()),
            step.staging.copyStatement());
  }

  private boolean conclude(Step step) throws SQLException {
    RunLog.Bounds bounds = step.interval == null ? RunLog.Bounds.NONE : step.interval.bounds();
    Counts read = new Counts(step.tally.rows(), 0, 0, 0, 0, 0);
    if (step.course.isHalted() || pass.stop().isDone()) {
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
          .complain(step.course.ended(step.run, Optional.empty()) + " failed. " + e.getMessage());
      pass.log().failed(step.run, bounds, read, String.valueOf(e.getMessage()));
      return false;
    }
  }

  private void publish(Step step) {
    if (step.tally.failure().isPresent()) {
      throw step.tally.failure().get();
    }
    Interval interval = requireNonNull(step.interval);
    List<String> warnings = new ArrayList<>(interval.warnings());
    if (step.tally.removedNuls() > 0) {
      warnings.add(
          String.format(
              Locale.ROOT,
              "NUL characters, which PostgreSQL cannot store, were removed from text: %,d.",
              step.tally.removedNuls()));
    }
    Counts counts =
        pass.publisher()
            .publish(
                step.run,
                requireNonNull(step.staging),
                interval.scope(),
                step.tally.rows(),
                interval.ceiling(),
                warnings,
                (published, reached) -> {
                  step.course.advance(
                      pass.session(),
                      step.run,
                      reached.filter(mark -> interval.vouchesFor(mark, published)));
                  pass.ownership().published(step.course.table(), interval.scope());
                  pass.log().succeeded(step.run, interval.bounds(), published, warnings);
                });
    String subject = step.course.ended(step.run, Optional.of(counts));
    pass.reporter().say(subject + ": " + counts + ".");
    warnings.forEach(warning -> pass.reporter().warn("Warning: " + subject + ": " + warning));
  }
}
