package espelho.query;

import espelho.config.PipelineSettings;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.write.LockedTables;
import espelho.model.EspelhoException;
import espelho.model.TableBinding;
import espelho.query.job.ExtractionHost;
import espelho.query.job.ExtractionJob;
import espelho.query.plan.QueryTable;
import espelho.query.source.QuerySource;
import espelho.query.store.ControlTables;
import espelho.query.store.RunCounts;
import espelho.query.store.RunLog;
import espelho.query.store.RunLogEntry;
import espelho.query.store.RunPublisher;
import espelho.query.store.RunStagingTable;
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
public final class QueryPass implements AutoCloseable {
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
  private final PipelineSettings pipeline;
  private final PostgresSession session;
  private final QuerySource source;
  private final List<TableBinding> bindings;
  private final List<TablePass> courses;
  private final QueryOwnership ownership;
  private final String recordNote;
  private final ControlTables schema;
  private final RunLog log;

  QueryPass(
      String name,
      PipelineSettings pipeline,
      PostgresSession session,
      QuerySource source,
      List<TableBinding> bindings,
      List<TablePass> courses,
      QueryOwnership ownership,
      String recordNote) {
    this.name = name;
    this.pipeline = pipeline;
    this.session = session;
    this.source = source;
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
    return courses.stream().map(TablePass::outline).toList();
  }

  /**
   * Returns whether every run was published. A run that fails does not hold up the other tables.
   *
   * @param readers how many connections may read, and as many copy
   */
  public boolean run(
      ExtractionHost cluster, int readers, PassListener reporter, CompletableFuture<?> stop) {
    try {
      RunGroup.Setting setting =
          new RunGroup.Setting(
              name,
              pipeline,
              session,
              source,
              schema,
              log,
              ownership,
              begin(),
              new ExtractionJob(cluster, readers, stop),
              readers,
              reporter,
              stop);
      boolean whole = true;
      for (TablePass tablePass : courses) {
        whole &= stop.isDone() || tablePass.begin(source, reporter);
      }
      int size = FIRST_GROUP;
      while (courses.stream().anyMatch(TablePass::hasNext) && !stop.isDone()) {
        long started = System.nanoTime();
        whole &= new RunGroup(setting).run(courses, size);
        Duration took = Duration.ofNanos(System.nanoTime() - started);
        if (took.compareTo(SHORT_GROUP) < 0) {
          size = Math.min(LARGEST_GROUP, size * 2);
        } else if (took.compareTo(LONG_GROUP) > 0) {
          size = Math.max(1, size / 2);
        }
      }
      for (TablePass tablePass : courses) {
        tablePass.finish(log, reporter);
      }
      return whole && courses.stream().noneMatch(TablePass::hasNext);
    } catch (SQLException e) {
      throw PostgresErrors.explain(e, "keeping the record of runs");
    }
  }

  /** Returns whether every table's quarantined rows were gone through. */
  public boolean replayQuarantine(PassListener reporter) {
    try {
      RunPublisher publisher = begin();
      boolean whole = true;
      for (TablePass tablePass : courses) {
        whole &= replay(publisher, tablePass.table(), reporter);
      }
      return whole;
    } catch (SQLException e) {
      throw PostgresErrors.explain(e, "keeping the record of runs");
    }
  }

  private boolean replay(RunPublisher publisher, QueryTable table, PassListener reporter)
      throws SQLException {
    RunLogEntry run =
        RunLogEntry.of(table.name(), RunLogEntry.Kind.REPLAY, List.of(), Instant.now());
    RunStagingTable staging = RunStagingTable.create(session, schema, table, run);
    List<String> warnings = new ArrayList<>();
    try {
      RunCounts counts =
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
      log.failed(run, RunLog.Bounds.NONE, RunCounts.NONE, String.valueOf(e.getMessage()));
      return false;
    } finally {
      staging.drop();
    }
  }

  /** Makes the control tables, claims the target's, and clears up after runs that were killed. */
  private RunPublisher begin() throws SQLException {
    LockedTables live = LockedTables.read(session, bindings);
    for (TablePass tablePass : courses) {
      QueryTable table = tablePass.table();
      if (!live.writer(table.layout().binding().source()).table().equals(table.target())) {
        throw new EspelhoException(
            EspelhoException.Kind.TRANSIENT,
            "The table " + table.name() + " changed while it was being checked. Run again.");
      }
    }
    session.execute(ROOM_TO_SORT);
    schema.create(session);
    RunStagingTable.dropLeftovers(session, schema);
    log.abandon(bindings.stream().map(TableBinding::target).toList());
    ownership.begin(courses, log);
    return new RunPublisher(schema, live);
  }

  @Override
  public void close() {
    source.close();
    session.close();
  }
}
