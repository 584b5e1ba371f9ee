package espelho.connector.postgres;

import static java.util.Objects.requireNonNull;

import espelho.commit.resume.TargetState;
import espelho.commit.store.ClaimStore;
import espelho.commit.store.CommitRecord;
import espelho.commit.store.ServerPosition;
import espelho.commit.store.TableIdentity;
import espelho.commit.target.BlockedRowWait;
import espelho.commit.target.CommitTarget;
import espelho.commit.target.CommitTarget.SupportsCommitRecord;
import espelho.commit.target.CommitTarget.SupportsDeadLetters;
import espelho.commit.target.CommitTarget.SupportsNewColumns;
import espelho.commit.target.CommitTarget.SupportsStagedLoads;
import espelho.commit.target.CommitTarget.SupportsTableClaims;
import espelho.commit.target.CommitTarget.SupportsTruncate;
import espelho.config.PostgresSettings;
import espelho.connector.postgres.LockingSessions.OpenSessions;
import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.check.ServerCheck;
import espelho.connector.postgres.control.ClaimTable;
import espelho.connector.postgres.deadletter.DeadLetterStore;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SqlNames;
import espelho.connector.postgres.write.CommitTransaction;
import espelho.connector.postgres.write.StagedLoad;
import espelho.connector.postgres.write.TableTruncation;
import espelho.model.Batch;
import espelho.model.EspelhoException;
import espelho.model.Findings;
import espelho.model.LoadPlan;
import espelho.model.SourceEvent;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.model.TargetColumn;
import espelho.report.Outcome;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The {@link CommitTarget} that is a PostgreSQL database. It connects only in {@link #acquire}. */
public final class PostgresTarget
    implements CommitTarget,
        SupportsTruncate,
        SupportsStagedLoads,
        SupportsCommitRecord,
        SupportsTableClaims,
        SupportsNewColumns,
        SupportsDeadLetters {
  private interface Query<T> {
    T query(OpenSessions locked) throws SQLException;
  }

  private interface Action {
    void run(OpenSessions locked) throws SQLException;
  }

  private final PostgresSettings settings;
  private final List<TableBinding> bindings;
  private final LockingSessions sessions;
  private final TargetInspector inspector;
  private final @Nullable DeadLetterStore deadLetters;
  private @Nullable OpenSessions held;

  /** With a dead-letter store, a rejected row goes there instead of stopping the job. */
  public PostgresTarget(
      PostgresSettings settings,
      List<TableBinding> bindings,
      String pipelineName,
      @Nullable DeadLetterStore deadLetters) {
    this.deadLetters = deadLetters;
    this.settings = settings;
    this.bindings = List.copyOf(bindings);
    this.inspector = new TargetInspector(settings, bindings, pipelineName);
    this.sessions = new LockingSessions(settings, this.bindings, pipelineName, deadLetters);
  }

  @Override
  public void acquire(String owner) {
    release();
    held = sessions.lock(owner);
  }

  @Override
  public ServerPosition position() {
    return query(
        "reporting its position",
        locked -> {
          sessions.requireHeld(locked);
          return ServerCheck.position(locked.first());
        });
  }

  @Override
  public TargetState inspect() {
    TargetInspector.Report report =
        query(
            "reading its commit record",
            locked -> {
              sessions.requireHeld(locked);
              return inspector.inspect(locked.first());
            });
    Findings findings = new Findings();
    report.record().checkRequired(findings);
    findings.throwIfProblems(EspelhoException.Kind.MISCONFIGURED);
    return report.state();
  }

  @Override
  public Map<TableName, TableIdentity> tableIdentities() {
    return query("describing the tables", locked -> inspector.identities(locked.first()));
  }

  @Override
  public ClaimStore prepareClaims() {
    run("making its commit record", locked -> inspector.prepare(locked.first()));
    return new ClaimTable(held().first(), settings.controlSchema());
  }

  @Override
  public void fence(CommitRecord record) {
    run(
        "taking over its commit record",
        locked -> inspector.records().fence(locked.first(), record));
  }

  @Override
  public void updateRecord(CommitRecord record) {
    run("writing its commit record", locked -> inspector.records().update(locked.first(), record));
  }

  @Override
  public void truncate(Collection<TableName> tables) {
    runInTransaction(
        "emptying the tables",
        tables,
        locked -> {
          supersedeDeadLetters(locked, tables);
          TableTruncation.empty(
              locked.first(), tables.stream().sorted().map(locked.tables()::writer).toList());
        });
  }

  @Override
  public void createStagingTable(TableName table) {
    runInTransaction(
        "preparing the staged load of " + table,
        List.of(table),
        locked -> {
          supersedeDeadLetters(locked, List.of(table));
          stagedLoad(table).prepare();
        });
  }

  @Override
  public void routeToStaging(Set<TableName> tables) {
    run(
        "finding the staged loads",
        locked -> locked.tables().routeToStaging(locked.first(), tables, settings.controlSchema()));
  }

  @Override
  public void publish(Map<TableName, LoadPlan> tables) {
    // Switch to the live tables, so that the transaction checks their definitions.
    routeToStaging(Set.of());
    String doing =
        "publishing the staged load of "
            + SqlNames.join(tables.keySet(), ", ", TableName::toString);
    Map<TableName, CatalogTable> staged = new TreeMap<>();
    for (TableName table : tables.keySet()) {
      staged.put(table, query(doing, locked -> stagedLoad(table).describe()));
    }
    runInTransaction(
        doing,
        staged.keySet(),
        locked -> {
          for (Map.Entry<TableName, CatalogTable> load : staged.entrySet()) {
            boolean allowEmpty = requireNonNull(tables.get(load.getKey())).allowEmpty();
            stagedLoad(load.getKey()).publish(load.getValue(), allowEmpty);
          }
        });
  }

  @Override
  public boolean hasStagingTable(TableName table) {
    return query("finding the staged load of " + table, locked -> stagedLoad(table).exists());
  }

  @Override
  public void dropStagingTables(Set<TableName> tables) {
    for (TableName table : tables) {
      run("dropping the published load of " + table, locked -> stagedLoad(table).drop());
    }
  }

  @Override
  public Outcome load(List<Batch> batches, BlockedRowWait wait) {
    markFilledColumns(batches);
    return held().loader().load(sized(batches), wait);
  }

  @Override
  public Outcome apply(List<List<Batch>> steps, BlockedRowWait wait, Recorder recorder) {
    steps.forEach(this::markFilledColumns);
    OpenSessions locked = held();
    CommitTransaction.BeforeCommit ending =
        outcome -> {
          CommitRecord record = recorder.recordFor(outcome).orElse(null);
          if (record != null) {
            inspector.records().update(locked.first(), record);
          }
        };
    return new CommitTransaction(
            locked.first(),
            locked.tables(),
            deadLetters,
            steps.stream().map(this::sized).toList(),
            wait,
            ending)
        .commit();
  }

  @Override
  public Map<TableName, List<TargetColumn>> addMissingColumns(
      Map<TableName, Set<SourceEvent.NewColumn>> wanted) {
    return query(
        "looking for new columns",
        locked -> locked.tables().columnsAfterAdding(locked.first(), bindings, wanted));
  }

  @Override
  public long countOpenDeadLetters() {
    DeadLetterStore store = deadLetters;
    return store == null
        ? 0
        : query("counting dead letters", locked -> store.totalOpen(locked.first()));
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
    sessions.abort();
  }

  private <T> T query(String doing, Query<T> query) {
    try {
      return query.query(held());
    } catch (SQLException e) {
      throw PostgresErrors.explain(e, doing);
    }
  }

  private void run(String doing, Action action) {
    query(
        doing,
        locked -> {
          action.run(locked);
          return true;
        });
  }

  /** Runs the action in a transaction that fails if these tables' definitions have changed. */
  private void runInTransaction(String doing, Collection<TableName> tables, Action action) {
    OpenSessions locked = held();
    PostgresSession.Work<Boolean> work =
        () -> {
          action.run(locked);
          return true;
        };
    run(doing, same -> locked.tables().transaction(locked.first(), tables, work));
  }

  private void markFilledColumns(List<Batch> batches) {
    run(
        "writing a staged load",
        locked ->
            locked.tables().markFilledColumns(locked.first(), batches, settings.controlSchema()));
  }

  private StagedLoad stagedLoad(TableName table) {
    return held().tables().stagedLoad(held().first(), table, settings.controlSchema());
  }

  private void supersedeDeadLetters(OpenSessions locked, Collection<TableName> emptied)
      throws SQLException {
    if (deadLetters != null) {
      deadLetters.lock(locked.first(), false);
      for (TableName source : emptied) {
        deadLetters.supersedeAll(locked.first(), locked.tables().binding(source));
      }
    }
  }

  /** Splits large batches: restored ones may have been built under a larger batch_rows. */
  private List<Batch> sized(List<Batch> batches) {
    int maxRows = settings.batchRows();
    List<Batch> sized = new ArrayList<>();
    for (Batch batch : batches) {
      if (batch.rows() > maxRows) {
        IntStream.rangeClosed(0, (batch.rows() - 1) / maxRows)
            .forEach(part -> sized.add(batch.select(row -> row / maxRows == part)));
      } else if (batch.rows() > 0 || batch.kind() == Batch.Kind.CLEAR) {
        sized.add(batch);
      }
    }
    return sized;
  }

  private OpenSessions held() {
    if (held == null) {
      throw new EspelhoException(EspelhoException.Kind.TRANSIENT, "The target is not connected.");
    }
    return held;
  }
}
