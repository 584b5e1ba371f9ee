package espelho.connector.postgres;

import static java.util.Objects.requireNonNull;

import espelho.commit.BlockedRowWait;
import espelho.commit.CommitTarget;
import espelho.commit.SupportsCommitRecord;
import espelho.commit.SupportsDeadLetters;
import espelho.commit.SupportsNewColumns;
import espelho.commit.SupportsStagedLoads;
import espelho.commit.SupportsTableClaims;
import espelho.commit.SupportsTruncate;
import espelho.commit.resume.TargetState;
import espelho.commit.store.ClaimStore;
import espelho.commit.store.CommitRecord;
import espelho.commit.store.ServerPosition;
import espelho.commit.store.TableIdentity;
import espelho.config.PostgresSettings;
import espelho.connector.postgres.LockingSessions.Held;
import espelho.connector.postgres.catalog.CatalogTable;
import espelho.connector.postgres.check.ServerCheck;
import espelho.connector.postgres.control.ClaimTable;
import espelho.connector.postgres.deadletter.DeadLetterStore;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.SqlNames;
import espelho.connector.postgres.write.CommitTransaction;
import espelho.connector.postgres.write.StagedLoad;
import espelho.connector.postgres.write.TableTruncation;
import espelho.connector.postgres.write.TableWriter;
import espelho.model.Batch;
import espelho.model.EspelhoException;
import espelho.model.Findings;
import espelho.model.LoadPlan;
import espelho.model.SourceEvent;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.model.TargetColumn;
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
  private interface Question<T> {
    T ask(Held now) throws SQLException;
  }

  private interface Action {
    void perform(Held now) throws SQLException;
  }

  private final PostgresSettings settings;
  private final List<TableBinding> bindings;
  private final LockingSessions locker;
  private final TargetInspector inspector;
  private final @Nullable DeadLetterStore letters;
  private @Nullable Held held;

  public PostgresTarget(
      PostgresSettings settings, List<TableBinding> bindings, String pipelineName) {
    this(settings, bindings, pipelineName, null);
  }

  /** With a box for dead letters, a row that PostgreSQL rejects goes there and stops nothing. */
  public PostgresTarget(
      PostgresSettings settings,
      List<TableBinding> bindings,
      String pipelineName,
      @Nullable DeadLetterStore letters) {
    this.letters = letters;
    this.settings = settings;
    this.bindings = List.copyOf(bindings);
    this.inspector = new TargetInspector(settings, bindings, pipelineName);
    this.locker = new LockingSessions(settings, this.bindings, pipelineName, letters);
  }

  @Override
  public void acquire(String owner) {
    release();
    held = locker.lock(owner);
  }

  @Override
  public ServerPosition position() {
    return ask(
        "reporting its position",
        now -> {
          locker.proveHeld(now);
          return ServerCheck.position(now.first());
        });
  }

  @Override
  public TargetState inspect() {
    TargetInspector.Report report =
        ask(
            "reading its commit record",
            now -> {
              locker.proveHeld(now);
              return inspector.inspect(now.first());
            });
    Findings findings = new Findings();
    report.record().checkRequired(findings);
    findings.stopOnProblems(EspelhoException.Kind.MISCONFIGURED);
    return report.state();
  }

  @Override
  public Map<TableName, TableIdentity> identities() {
    return ask("describing the tables", now -> inspector.identities(now.first()));
  }

  @Override
  public ClaimStore prepareClaims() {
    perform("making its commit record", now -> inspector.prepare(now.first()));
    return new ClaimTable(held().first(), settings.controlSchema());
  }

  @Override
  public void fence(CommitRecord record) {
    perform("taking over its commit record", now -> inspector.records().fence(now.first(), record));
  }

  @Override
  public void record(CommitRecord record) {
    perform("writing its commit record", now -> inspector.records().update(now.first(), record));
  }

  @Override
  public void truncate(Collection<TableName> tables) {
    perform(
        "emptying the tables",
        now -> {
          List<TableWriter> writers = tables.stream().sorted().map(now.tables()::writer).toList();
          now.tables()
              .transaction(
                  now.first(),
                  tables,
                  () -> {
                    overtakeLetters(now, tables);
                    return TableTruncation.empty(now.first(), writers);
                  });
        });
  }

  @Override
  public void prepareAside(TableName table) {
    perform(
        "preparing the staged load of " + table,
        now ->
            now.tables()
                .transaction(
                    now.first(),
                    List.of(table),
                    () -> {
                      overtakeLetters(now, List.of(table));
                      stagedLoad(table).prepare();
                      return true;
                    }));
  }

  @Override
  public void writeAside(Set<TableName> tables) {
    perform(
        "finding the staged loads",
        now -> now.tables().writeAside(now.first(), tables, settings.controlSchema()));
  }

  @Override
  public void publish(Map<TableName, LoadPlan> tables) {
    // It is the live tables whose definitions must not change meanwhile.
    writeAside(Set.of());
    perform(
        "publishing the staged load of "
            + SqlNames.join(tables.keySet(), ", ", TableName::toString),
        now -> {
          Map<TableName, CatalogTable> staged = new TreeMap<>();
          for (TableName table : tables.keySet()) {
            staged.put(table, stagedLoad(table).describe());
          }
          now.tables()
              .transaction(
                  now.first(),
                  staged.keySet(),
                  () -> {
                    for (Map.Entry<TableName, CatalogTable> load : staged.entrySet()) {
                      stagedLoad(load.getKey())
                          .publish(
                              load.getValue(),
                              requireNonNull(tables.get(load.getKey())).allowEmpty());
                    }
                    return true;
                  });
        });
  }

  @Override
  public boolean hasAside(TableName table) {
    return ask("finding the staged load of " + table, now -> stagedLoad(table).exists());
  }

  @Override
  public void dropAside(Set<TableName> tables) {
    for (TableName table : tables) {
      perform("dropping the published load of " + table, now -> stagedLoad(table).drop());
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
    Held now = held();
    CommitTransaction.Ending ending =
        outcome -> {
          CommitRecord record = recorder.recordFor(outcome).orElse(null);
          if (record != null) {
            inspector.records().update(now.first(), record);
          }
        };
    return new CommitTransaction(
            now.first(),
            now.tables(),
            letters,
            steps.stream().map(this::sized).toList(),
            wait,
            ending)
        .commit();
  }

  @Override
  public Map<TableName, List<TargetColumn>> columnsAfterAdding(
      Map<TableName, Set<SourceEvent.NewColumn>> wanted) {
    return ask(
        "looking for new columns",
        now -> now.tables().columnsAfterAdding(now.first(), bindings, wanted));
  }

  @Override
  public long openDeadLetters() {
    DeadLetterStore box = letters;
    return box == null ? 0 : ask("counting dead letters", now -> box.totalOpen(now.first()));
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
    locker.abort();
  }

  private <T> T ask(String doing, Question<T> question) {
    try {
      return question.ask(held());
    } catch (SQLException e) {
      throw PostgresErrors.explain(e, doing);
    }
  }

  private void perform(String doing, Action action) {
    ask(
        doing,
        now -> {
          action.perform(now);
          return true;
        });
  }

  private void markFilledColumns(List<Batch> batches) {
    perform(
        "writing a staged load",
        now -> now.tables().markFilledColumns(now.first(), batches, settings.controlSchema()));
  }

  private StagedLoad stagedLoad(TableName table) {
    return held().tables().stagedLoad(held().first(), table, settings.controlSchema());
  }

  private void overtakeLetters(Held now, Collection<TableName> emptied) throws SQLException {
    if (letters != null) {
      letters.lock(now.first(), false);
      for (TableName source : emptied) {
        letters.emptied(now.first(), now.tables().binding(source));
      }
    }
  }

  /** Batches in a checkpoint may have been sealed under a larger {@code batch_rows}. */
  private List<Batch> sized(List<Batch> batches) {
    int most = settings.batchRows();
    List<Batch> sized = new ArrayList<>();
    for (Batch batch : batches) {
      if (batch.rows() > most) {
        IntStream.rangeClosed(0, (batch.rows() - 1) / most)
            .forEach(part -> sized.add(batch.select(row -> row / most == part)));
      } else if (batch.rows() > 0 || batch.kind() == Batch.Kind.CLEAR) {
        sized.add(batch);
      }
    }
    return sized;
  }

  private Held held() {
    if (held == null) {
      throw new EspelhoException(EspelhoException.Kind.TRANSIENT, "The target is not connected.");
    }
    return held;
  }
}
