package espelho.query;

import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.write.LockedTables;
import espelho.model.EspelhoException;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.query.job.Extractor;
import espelho.query.plan.QueryTable;
import espelho.query.store.QueryRunLog;
import espelho.query.store.RunCounts;
import espelho.query.store.RunLogEntry;
import espelho.query.store.RunPublisher;
import espelho.query.store.RunStagingTable;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;

/**
 * One pass of a query source over its tables, prepared by {@link QueryStartupChecks}. Runs are
 * extracted a {@link ExtractionGroup} at a time, and then published one by one.
 */
public final class QueryPass implements AutoCloseable {
  private static final int INITIAL_GROUP_SIZE = 16;
  private static final int MAX_GROUP_SIZE = 128;

  /**
   * A group that took less than this doubles, to spread the cost of starting a job. One that took
   * more than {@link #LONG_GROUP} halves, so that a kill loses less.
   */
  private static final Duration SHORT_GROUP = Duration.ofSeconds(10);

  private static final Duration LONG_GROUP = Duration.ofSeconds(60);

  /** Raises work_mem unless it is configured, since staged rows are sorted and joined whole. */
  private static final String RAISE_WORK_MEM =
      "select pg_catalog.set_config(name, '64MB', false) from pg_catalog.pg_settings where name = 'work_mem' and source = 'default'";

  private final QueryPassContext context;
  private final List<TableBinding> bindings;
  private final List<TablePass> tablePasses;
  private final String recordNote;

  QueryPass(
      QueryPassContext context,
      List<TableBinding> bindings,
      List<TablePass> tablePasses,
      String recordNote) {
    this.context = context;
    this.bindings = bindings;
    this.tablePasses = tablePasses;
    this.recordNote = recordNote;
  }

  /** A line for the user that says whether the commit record is kept. */
  public String recordNote() {
    return recordNote;
  }

  /** The target table of each source table, named as in the catalog. */
  public Map<TableName, TableName> targets() {
    return bindings.stream().collect(Collectors.toMap(TableBinding::source, TableBinding::target));
  }

  /** For each target table that the pass would load under a new suffix, its last load's suffix. */
  public Map<TableName, String> replacedSuffixes() {
    Map<TableName, String> suffixes = new HashMap<>();
    for (TablePass tablePass : tablePasses) {
      TableName table = tablePass.table.name();
      context.ownership().of(table).replacedSuffix().ifPresent(it -> suffixes.put(table, it));
    }
    return suffixes;
  }

  /** The dry run's output: for each table one line, and then one for each of its windows. */
  public List<List<String>> describePlan() {
    return tablePasses.stream().map(TablePass::describePlan).toList();
  }

  /** Returns whether every run was published. A run that fails does not stop the other tables. */
  public boolean run(Extractor extractor, QueryPassListener listener, CompletableFuture<?> stop) {
    try {
      LockedTables live = begin();

      boolean succeeded = true;
      for (TablePass tablePass : tablePasses) {
        succeeded &= stop.isDone() || tablePass.begin(context.source(), listener);
      }
      int size = INITIAL_GROUP_SIZE;
      while (tablePasses.stream().anyMatch(TablePass::hasNext) && !stop.isDone()) {
        long started = System.nanoTime();
        succeeded &=
            new ExtractionGroup(context, live, extractor, listener, stop).run(tablePasses, size);
        Duration took = Duration.ofNanos(System.nanoTime() - started);
        if (took.compareTo(SHORT_GROUP) < 0) {
          size = Math.min(MAX_GROUP_SIZE, size * 2);
        } else if (took.compareTo(LONG_GROUP) > 0) {
          size = Math.max(1, size / 2);
        }
      }
      for (TablePass tablePass : tablePasses) {
        tablePass.finish(context.log(), listener);
      }
      return succeeded && tablePasses.stream().noneMatch(TablePass::hasNext);
    } catch (SQLException e) {
      throw PostgresErrors.explain(e, "keeping the record of runs");
    }
  }

  /** Returns whether the replay succeeded for every table. */
  public boolean replayQuarantine(QueryPassListener listener) {
    try {
      LockedTables live = begin();
      boolean succeeded = true;
      for (TablePass tablePass : tablePasses) {
        succeeded &= replay(live, tablePass.table, listener);
      }
      return succeeded;
    } catch (SQLException e) {
      throw PostgresErrors.explain(e, "keeping the record of runs");
    }
  }

  private boolean replay(LockedTables live, QueryTable table, QueryPassListener listener)
      throws SQLException {
    RunLogEntry run =
        RunLogEntry.of(table.name(), RunLogEntry.Kind.REPLAY, List.of(), Instant.now());
    RunStagingTable staging =
        RunStagingTable.create(context.session(), context.controlTables(), table, run, true);
    QueryRunLog log = context.log();
    List<String> warnings = new ArrayList<>();
    try {
      RunPublisher.Bookkeeping bookkeeping =
          (published, none) -> log.succeeded(run, QueryRunLog.Bounds.NONE, published, warnings);
      RunCounts counts = new RunPublisher(live, staging).replay(warnings, bookkeeping);
      listener.info(table.name() + ", from quarantine: " + counts + ".");
      warnings.forEach(warning -> listener.warn("Warning: " + table.name() + ": " + warning));
      return true;
    } catch (EspelhoException e) {
      listener.error(table.name() + " failed. " + e.getMessage());
      log.failed(run, QueryRunLog.Bounds.NONE, RunCounts.NONE, String.valueOf(e.getMessage()));
      return false;
    } finally {
      staging.drop();
    }
  }

  /** Creates the control tables, claims the target tables, and cleans up after killed runs. */
  private LockedTables begin() throws SQLException {
    LockedTables locked = LockedTables.read(context.session(), bindings);
    for (TablePass tablePass : tablePasses) {
      QueryTable table = tablePass.table;
      if (!locked.writer(table.layout().binding().source()).table().equals(table.target())) {
        throw new EspelhoException(
            EspelhoException.Kind.TRANSIENT,
            "The table " + table.name() + " changed while it was being checked. Run again.");
      }
    }
    context.session().execute(RAISE_WORK_MEM);
    context.controlTables().create(context.session());
    RunStagingTable.dropLeftovers(context.session(), context.controlTables());
    context.log().abandon(bindings.stream().map(TableBinding::target).toList());
    context.ownership().begin(tablePasses, context.log());
    return locked;
  }

  @Override
  public void close() {
    context.source().close();
    context.session().close();
  }
}
