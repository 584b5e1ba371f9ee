package espelho.connector.postgres;

import espelho.commit.resume.TargetState;
import espelho.commit.store.ClaimStore;
import espelho.commit.store.CommitRecord;
import espelho.commit.store.TableIdentity;
import espelho.commit.store.TargetWalPosition;
import espelho.commit.target.BlockedRowWaitPolicy;
import espelho.commit.target.CommitTarget;
import espelho.commit.target.CommitTarget.SupportsCommitRecord;
import espelho.commit.target.CommitTarget.SupportsDeadLetters;
import espelho.commit.target.CommitTarget.SupportsIndexRebuilds;
import espelho.commit.target.CommitTarget.SupportsNewColumns;
import espelho.commit.target.CommitTarget.SupportsPrewrite;
import espelho.commit.target.CommitTarget.SupportsStagedLoads;
import espelho.commit.target.CommitTarget.SupportsTableClaims;
import espelho.commit.target.CommitTarget.SupportsTruncate;
import espelho.config.PostgresSettings;
import espelho.connector.postgres.check.HostListCheck;
import espelho.connector.postgres.control.ClaimTable;
import espelho.connector.postgres.deadletter.DeadLetterStore;
import espelho.connector.postgres.index.DroppedIndexTable;
import espelho.connector.postgres.index.IndexDropper;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SessionFactory;
import espelho.connector.postgres.write.ColumnWidening;
import espelho.connector.postgres.write.LockedTables;
import espelho.connector.postgres.write.PendingCommit;
import espelho.connector.postgres.write.StagedLoad;
import espelho.connector.postgres.write.StagedLoadPublisher;
import espelho.connector.postgres.write.TableWriter;
import espelho.model.Batch;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.model.LoadPlan;
import espelho.model.SourceEvent;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import java.sql.SQLException;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The {@link CommitTarget} that is a PostgreSQL database. It connects only in {@link #acquire}. */
public final class PostgresTarget
    implements CommitTarget,
        SupportsPrewrite,
        SupportsTruncate,
        SupportsIndexRebuilds,
        SupportsStagedLoads,
        SupportsCommitRecord,
        SupportsTableClaims,
        SupportsNewColumns,
        SupportsDeadLetters {
  private static final Logger LOG = LoggerFactory.getLogger(PostgresTarget.class);

  /** PostgreSQL keeps 63 bytes of an application name, and the owner's UUID must survive. */
  private static final int PIPELINE_NAME_CHARACTERS = 18;

  private final PostgresSettings settings;
  private final List<TableBinding> bindings;
  private final String pipelineName;
  private final @Nullable DeadLetterStore deadLetters;
  private final SessionFactory sessions;
  private final TargetInspector inspector;
  private final Set<CheckFindings.Finding> warned = new HashSet<>();
  private final ColumnChangeLog columnLog = new ColumnChangeLog();
  private final DroppedIndexTable droppedIndexes;
  private Runnable onIndexBuildsEnded = () -> {};
  private volatile @Nullable LockedSessions held;

  /** With a dead-letter store, a rejected row goes there instead of stopping the job. */
  public PostgresTarget(
      PostgresSettings settings,
      List<TableBinding> bindings,
      String pipelineName,
      @Nullable DeadLetterStore deadLetters) {
    this.deadLetters = deadLetters;
    this.settings = settings;
    this.bindings = List.copyOf(bindings);
    this.pipelineName = pipelineName;
    sessions = new SessionFactory(settings);
    droppedIndexes = new DroppedIndexTable(settings.controlSchema(), pipelineName);
    inspector = new TargetInspector(settings, bindings, pipelineName);
  }

  @Override
  public void acquire(String owner) {
    release();
    int kept = Math.min(pipelineName.length(), PIPELINE_NAME_CHARACTERS);
    String name = "espelho " + pipelineName.substring(0, kept) + " " + owner;
    PostgresSession first = sessions.open(name);
    try {
      held =
          query(
              "locking the tables",
              () -> {
                HostListCheck.require(first, settings, sessions);
                return new LockedSessions(
                    sessions,
                    name,
                    first,
                    bindings,
                    deadLetters,
                    settings,
                    droppedIndexes,
                    onIndexBuildsEnded);
              });
    } finally {
      if (held == null) {
        first.close();
      }
    }
    LOG.info(
        "Locked {} tables in database {} on PostgreSQL at {}.",
        bindings.size(),
        settings.database(),
        first.address());
    bindings.forEach(table -> columnLog.observe(table, tables().columns(table.source())));
  }

  @Override
  public TargetWalPosition position() {
    return query("reporting its position", () -> held().verifiedPosition());
  }

  @Override
  public TargetState inspect() {
    TargetInspector.Report report =
        query(
            "reading its commit record",
            () -> inspector.inspect(session(), held().verifiedPosition()));
    CheckFindings findings = new CheckFindings();
    report.check(findings);
    findings.throwIfProblems(EspelhoException.Kind.MISCONFIGURED);
    findings.warnings().stream().filter(warned::add).forEach(warning -> LOG.warn("{}", warning));
    return report.state();
  }

  @Override
  public Map<TableName, TableIdentity> tableIdentities() {
    return query("describing the tables", () -> inspector.identities(session()));
  }

  @Override
  public ClaimStore prepareClaims() {
    run("making its commit record", () -> inspector.prepare(session()));
    return new ClaimTable(session(), settings.controlSchema());
  }

  @Override
  public void fence(CommitRecord record) {
    run("taking over its commit record", () -> inspector.records().fence(session(), record));
  }

  @Override
  public void updateRecord(CommitRecord record) {
    run("writing its commit record", () -> inspector.records().update(session(), record));
  }

  @Override
  public void truncate(Collection<TableName> tables) {
    runInTransaction(
        "emptying the tables",
        tables,
        () -> {
          supersedeDeadLetters(tables);
          List<TableWriter> writers = tables.stream().sorted().map(tables()::writer).toList();
          if (settings.rebuildIndexes()) {
            new IndexDropper(session(), droppedIndexes, deadLetters != null).empty(writers);
          } else {
            TableWriter.empty(session(), writers);
          }
        });
    run("listing the dropped indexes", () -> held().indexes().readDropped());
    tables.stream().sorted().forEach(table -> tables().logEmptied(table, "before its load"));
  }

  @Override
  public void onIndexBuildsEnded(Runnable listener) {
    onIndexBuildsEnded = listener;
  }

  @Override
  public Map<TableName, List<String>> missingIndexes() {
    return connected().indexes().missing();
  }

  @Override
  public Map<TableName, Long> buildIndexes(
      Set<TableName> loaded, long nowMillis, long overdueMillis) {
    return query(
        "building indexes", () -> held().indexes().advance(loaded, nowMillis, overdueMillis));
  }

  @Override
  public void createStagingTable(TableName table) {
    runInTransaction(
        "preparing the staged load of " + table,
        List.of(table),
        () -> {
          supersedeDeadLetters(List.of(table));
          stagedLoad(table).prepare();
        });
    LOG.info("Created an empty staging table for the load of {}.", targetOf(table));
  }

  @Override
  public void routeToStaging(Set<TableName> tables) {
    if (!connected().tables().isRoutedToStaging(tables)) {
      String schema = settings.controlSchema();
      run("finding the staged loads", () -> tables().routeToStaging(session(), tables, schema));
    }
  }

  @Override
  public Set<TableName> preparePublishing(Map<TableName, LoadPlan> tables) {
    return query(
        StagedLoadPublisher.doing(tables.keySet()), () -> held().publisher().prepare(tables));
  }

  @Override
  public void publish(Map<TableName, LoadPlan> tables) {
    run(StagedLoadPublisher.doing(tables.keySet()), () -> held().publisher().publish(tables));
    tables.keySet().forEach(table -> LOG.info("Published the staged load of {}.", targetOf(table)));
  }

  @Override
  public boolean hasStagingTable(TableName table) {
    return query("finding the staged load of " + table, () -> stagedLoad(table).exists());
  }

  @Override
  public void dropStagingTables(Set<TableName> tables) {
    for (TableName table : tables) {
      run("dropping the published load of " + table, () -> stagedLoad(table).drop());
    }
  }

  @Override
  public Outcome load(List<Batch> batches, BlockedRowWaitPolicy wait) {
    return connected().batches().load(batches, wait);
  }

  @Override
  public void prewrite(List<List<Batch>> steps, BlockedRowWaitPolicy wait) {
    connected().batches().prewrite(steps, wait);
  }

  @Override
  public Outcome apply(List<List<Batch>> steps, BlockedRowWaitPolicy wait, Recorder recorder) {
    LockedSessions locked = connected();
    PendingCommit.BeforeCommit ending =
        outcome -> {
          CommitRecord record = recorder.recordFor(outcome).orElse(null);
          if (record != null) {
            inspector.records().update(locked.first(), record);
          }
        };
    return locked.batches().apply(steps, wait, ending);
  }

  @Override
  public Map<TableName, List<TargetColumn>> addMissingColumns(
      Map<TableName, Set<SourceEvent.NewColumn>> wanted) {
    beforeAltering(
        wanted.entrySet().stream()
            .filter(table -> !table.getValue().isEmpty())
            .map(Map.Entry::getKey)
            .toList());
    return query("looking for new columns", () -> tables().columnsAfterAdding(session(), wanted));
  }

  @Override
  public void widenColumns(
      List<SourceEvent.WiderColumn> wanted, BiConsumer<TableIdentity, TableIdentity> rewrites) {
    beforeAltering(wanted.stream().map(SourceEvent.WiderColumn::table).toList());
    run("widening columns", () -> ColumnWidening.widen(session(), tables(), wanted, rewrites));
  }

  @Override
  public long countOpenDeadLetters() {
    DeadLetterStore store = deadLetters;
    return store == null ? 0 : query("counting dead letters", () -> store.totalOpen(session()));
  }

  @Override
  public void release() {
    if (held != null) {
      held.close();
      held = null;
    }
  }

  @Override
  public void abort() {
    LockedSessions locked = held;
    if (locked != null) {
      // First, since an aborted connection cannot send its cancel request.
      locked.indexes().close();
    }
    sessions.abort();
  }

  private static <T> T query(String doing, PostgresSession.Work<T> work) {
    try {
      return work.run();
    } catch (SQLException e) {
      throw PostgresErrors.explain(e, doing);
    }
  }

  private static void run(String doing, PostgresSession.Action action) {
    query(doing, action.asWork());
  }

  /** Runs the action in a transaction that fails if these tables' definitions have changed. */
  private void runInTransaction(
      String doing, Collection<TableName> sources, PostgresSession.Action action) {
    run(doing, () -> tables().transaction(session(), sources, action.asWork()));
  }

  private void beforeAltering(List<TableName> sources) {
    run("making way for a schema change", () -> held().indexes().beforeAltering(sources));
  }

  private StagedLoad stagedLoad(TableName table) {
    return tables().stagedLoad(session(), table, settings.controlSchema());
  }

  private void supersedeDeadLetters(Collection<TableName> emptied) throws SQLException {
    if (deadLetters != null) {
      deadLetters.lock(session(), false);
      for (TableName source : emptied) {
        deadLetters.supersedeAll(session(), tables().binding(source));
      }
    }
  }

  private TableName targetOf(TableName source) {
    return tables().binding(source).target();
  }

  private PostgresSession session() {
    return held().first();
  }

  private LockedTables tables() {
    return held().tables();
  }

  /** The sessions, free for other work: a prewrite that is still open is rolled back. */
  private LockedSessions held() {
    connected().batches().rollBackPrewrite();
    return connected();
  }

  private LockedSessions connected() {
    if (held == null) {
      throw new EspelhoException(EspelhoException.Kind.TRANSIENT, "The target is not connected.");
    }
    return held;
  }
}
