package espelho.extract;

import espelho.config.Pipeline;
import espelho.extract.flow.ExtractionJob;
import espelho.extract.flow.JobHost;
import espelho.extract.origin.Origin;
import espelho.extract.plan.QueryTable;
import espelho.extract.store.ControlTables;
import espelho.extract.store.Counts;
import espelho.extract.store.Publisher;
import espelho.extract.store.RunEntry;
import espelho.extract.store.RunLog;
import espelho.extract.store.Staging;
import espelho.model.EspelhoException;
import espelho.model.TableBinding;
import espelho.postgres.Errors;
import espelho.postgres.LiveTables;
import espelho.postgres.Session;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * One pass over the tables of a pipeline that has passed its checks. Runs are extracted a group at
 * a time, by one Flink job, and then published one by one.
 */
public final class Pass implements AutoCloseable {
  private static final int FIRST_GROUP = 16;
  private static final int LARGEST_GROUP = 128;

  /**
   * A group grows while a job's start is much of its cost, and shrinks when a kill would lose much.
   */
  private static final Duration SHORT_GROUP = Duration.ofSeconds(10);

  private static final Duration LONG_GROUP = Duration.ofSeconds(60);

  /** Staged rows are sorted and joined whole. */
  private static final String ROOM_TO_SORT =
      "select pg_catalog.set_config(name, '64MB', false) from pg_catalog.pg_settings where name = 'work_mem' and source = 'default'";

  private final String name;
  private final Pipeline pipeline;
  private final Session session;
  private final Origin origin;
  private final List<TableBinding> bindings;
  private final List<Course> courses;
  private final Ownership ownership;
  private final String recordNote;
  private final ControlTables schema;
  private final RunLog log;

  Pass(
      String name,
      Pipeline pipeline,
      Session session,
      Origin origin,
      List<TableBinding> bindings,
      List<Course> courses,
      Ownership ownership,
      String recordNote) {
    this.name = name;
    this.pipeline = pipeline;
    this.session = session;
    this.origin = origin;
    this.bindings = bindings;
    this.courses = courses;
    this.ownership = ownership;
    this.recordNote = recordNote;
    schema = new ControlTables(pipeline.target().controlSchema());
    log = new RunLog(session, schema, pipeline.name());
  }

  /** Says whether the commit record is kept. */
  public String recordNote() {
    return recordNote;
  }

  /** What running it would do: for each table a line, and then one for each of its windows. */
  public List<List<String>> outline() {
    return courses.stream().map(Course::outline).toList();
  }

  /**
   * Returns whether every run was published. A run that fails does not hold up the other tables.
   *
   * @param readers how many connections may read, and as many copy
   */
  public boolean run(JobHost cluster, int readers, Reporter reporter, CompletableFuture<?> stop) {
    try {
      Group.Setting setting =
          new Group.Setting(
              name,
              pipeline,
              session,
              origin,
              schema,
              log,
              ownership,
              begin(),
              new ExtractionJob(cluster, readers, stop),
              readers,
              reporter,
              stop);
      boolean whole = true;
      for (Course course : courses) {
        whole &= stop.isDone() || course.begin(origin, reporter);
      }
      int size = FIRST_GROUP;
      while (courses.stream().anyMatch(Course::hasNext) && !stop.isDone()) {
        long started = System.nanoTime();
        whole &= new Group(setting).run(courses, size);
        Duration took = Duration.ofNanos(System.nanoTime() - started);
        if (took.compareTo(SHORT_GROUP) < 0) {
          size = Math.min(LARGEST_GROUP, size * 2);
        } else if (took.compareTo(LONG_GROUP) > 0) {
          size = Math.max(1, size / 2);
        }
      }
      for (Course course : courses) {
        course.finish(log, reporter);
      }
      return whole && courses.stream().noneMatch(Course::hasNext);
    } catch (SQLException e) {
      throw Errors.explain(e, "keeping the record of runs");
    }
  }

  /** Returns whether every table's quarantined rows were gone through. */
  public boolean replayQuarantine(Reporter reporter) {
    try {
      Publisher publisher = begin();
      boolean whole = true;
      for (Course course : courses) {
        whole &= replay(publisher, course.table(), reporter);
      }
      return whole;
    } catch (SQLException e) {
      throw Errors.explain(e, "keeping the record of runs");
    }
  }

  private boolean replay(Publisher publisher, QueryTable table, Reporter reporter)
      throws SQLException {
    RunEntry run = RunEntry.of(table.name(), RunEntry.Kind.REPLAY, List.of(), Instant.now());
    Staging staging = Staging.create(session, schema, table, run);
    List<String> warnings = new ArrayList<>();
    try {
      Counts counts =
          publisher.replay(
              run,
              staging,
              warnings,
              (published, none) -> log.succeeded(run, RunLog.Bounds.NONE, published, warnings));
      reporter.say(table.name() + ", from quarantine: " + counts + ".");
      warnings.forEach(warning -> reporter.warn("Warning: " + table.name() + ": " + warning));
      return true;
    } catch (EspelhoException e) {
      reporter.complain(table.name() + " failed. " + e.getMessage());
      log.failed(run, RunLog.Bounds.NONE, Counts.NONE, String.valueOf(e.getMessage()));
      return false;
    } finally {
      staging.drop();
    }
  }

  /** Makes the control tables, claims the target's, and clears up after runs that were killed. */
  private Publisher begin() throws SQLException {
    LiveTables live = LiveTables.read(session, bindings);
    for (Course course : courses) {
      QueryTable table = course.table();
      if (!live.writer(table.layout().binding().source()).table().equals(table.target())) {
        throw new EspelhoException(
            EspelhoException.Kind.TRANSIENT,
            "The table " + table.name() + " changed while it was being checked. Run again.");
      }
    }
    session.execute(ROOM_TO_SORT);
    schema.create(session);
    Staging.dropLeftovers(session, schema);
    log.abandon(bindings.stream().map(TableBinding::target).toList());
    ownership.begin(courses, log);
    return new Publisher(schema, live);
  }

  @Override
  public void close() {
    origin.close();
    session.close();
  }
}
