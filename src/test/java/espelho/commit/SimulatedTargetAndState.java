package espelho.commit;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.commit.resume.GenerationPlanner;
import espelho.commit.resume.JobSubmission;
import espelho.commit.resume.LanePlanner;
import espelho.commit.resume.ResumeRequest;
import espelho.commit.resume.ResumeRules;
import espelho.commit.resume.StartPlan;
import espelho.commit.resume.TableLoadRequest;
import espelho.commit.resume.TargetState;
import espelho.commit.store.BlockedRows;
import espelho.commit.store.CommitRecord;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.RestorePointLocations;
import espelho.commit.store.TargetWalPosition;
import espelho.commit.target.BlockedRowWaitPolicy;
import espelho.commit.target.CommitTarget;
import espelho.commit.target.CommitTarget.SupportsCommitRecord;
import espelho.commit.target.CommitTarget.SupportsStagedLoads;
import espelho.commit.target.CommitTarget.SupportsTruncate;
import espelho.model.Batch;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.model.IntRows;
import espelho.model.LoadPlan;
import espelho.model.LogPositions;
import espelho.model.ModelTable;
import espelho.model.Op;
import espelho.model.SourcePosition;
import espelho.model.TableName;
import espelho.model.TupleLayout;
import espelho.model.WriteCounts;
import java.nio.charset.StandardCharsets;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.time.ZoneOffset;
import java.util.Collection;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** An in-memory target and state_dir, with faults that a test injects. */
final class SimulatedTargetAndState {

  /** The process dies: nothing in the protocol may catch this. */
  static final class Crash extends Error {
    private static final long serialVersionUID = 1L;
  }

  static final TableName NEIGHBOUR = new TableName("dbo", "neighbour");

  final ModelTable table = new ModelTable();

  /** The rows of {@link #NEIGHBOUR} by history position, if the job keeps a history. */
  final Map<String, String> history = new TreeMap<>();

  TargetWalPosition server = new TargetWalPosition("42", "replica", 1, 100, 0);
  final InMemoryStateStore state = new InMemoryStateStore();
  boolean keepsRecord;

  /** As under {@code apply: parallel}, some keys of a commit are committed before the rest. */
  boolean splitsCommits;

  /** How many such parts have been committed. */
  int partsCommitted;

  CommitRecord record;

  /** How many transactions have applied changes. */
  int applied;

  /** The rows that the last write left blocked. */
  List<BlockedRows> blocked = List.of();

  Supplier<LogPositions> sourceEnd = () -> LogPositions.NONE;
  boolean rewound;
  Map<TableName, LogPositions> resuming;
  boolean rowsWritten;
  ModelTable staged;
  LoadPlan load = LoadPlan.DEFAULT;

  /** The load_suffix of {@link #NEIGHBOUR}. Changing it starts a new generation. */
  int neighbourLoad;

  /** Runs before and after everything that has an effect, and may throw. */
  Runnable faults = () -> {};

  long nowMillis;

  /** Advances on every read, so that the seed alone determines a run. */
  private final Clock clock =
      ((InstantSource) () -> Instant.ofEpochMilli(++nowMillis)).withZone(ZoneOffset.UTC);

  /** Runs when changes have become visible. */
  Runnable afterTransaction = () -> {};

  private Session lockHolder;

  /** A backup made between a publication and the drop that follows it has a spare staging table. */
  private boolean stagingIsRestored;

  /** The target at one moment. */
  record Backup(
      ModelTable table,
      Map<String, String> history,
      ModelTable staged,
      CommitRecord record,
      TargetWalPosition server) {}

  SimulatedTargetAndState() {
    state.faults = () -> faults.run();
    table.apply(IntRows.change(Op.READ, -1, Map.of(), SourcePosition.SNAPSHOT));
  }

  static void append(Batch events, Map<String, String> history) {
    for (Batch event : events.split()) {
      byte[] tuple = event.tuples();
      int start = TupleLayout.HEADER_BYTES;
      history.putIfAbsent(
          new String(
              tuple,
              start + Integer.BYTES,
              TupleLayout.fieldLength(tuple, start),
              StandardCharsets.US_ASCII),
          HexFormat.of().formatHex(tuple));
    }
  }

  static EspelhoException lostConnection() {
    return new EspelhoException(EspelhoException.Kind.TRANSIENT, "The connection was lost.");
  }

  /** A submission by a client that has just read the marker. */
  JobSubmission submit(String suffix, boolean chunks) {
    Map<TableName, TableLoadRequest> plans =
        Map.of(
            IntRows.TABLE,
            new TableLoadRequest(IntRows.TABLE, load),
            NEIGHBOUR,
            new TableLoadRequest(
                NEIGHBOUR, new LoadPlan("v" + neighbourLoad, LoadPlan.Method.TRUNCATE, false)));
    ResumeRequest request =
        new ResumeRequest("erp", suffix, "/state/erp", plans, chunks, ResumeRequest.Trust.NOTHING);
    CheckFindings findings = new CheckFindings();
    StartPlan plan =
        new ResumeRules(request, state, targetState()).plan(state.marker, false, findings);
    findings.throwIfProblems(EspelhoException.Kind.MISCONFIGURED);
    Optional<ReplicaState> replica = Optional.ofNullable(plan.replica());
    rewound = plan.rewound();
    resuming =
        GenerationPlanner.resumePositions(
            replica.map(ReplicaState::tables).orElse(GenerationPlanner.initialProgress(plans)));
    return new JobSubmission(
        request,
        replica.map(ReplicaState::generation).orElse(0),
        UUID.randomUUID().toString(),
        state.marker == null ? null : state.marker.owner(),
        resuming.keySet(),
        LanePlanner.catchUpTopics(replica.map(ReplicaState::tables).orElse(Map.of())),
        Map.of(),
        null);
  }

  CommitProtocol committer(JobSubmission submission) {
    return committer(submission, Long.MAX_VALUE);
  }

  CommitProtocol committer(JobSubmission submission, long maxHeldBytes) {
    return new CommitProtocol(
        submission,
        new RestorePointLocations(submission.owner(), "job", null, null),
        new Session(),
        state,
        () -> CompletableFuture.completedFuture(sourceEnd.get()),
        (failures, failure) -> failures < 50,
        clock,
        new CommitProtocol.Limits(maxHeldBytes, Long.MAX_VALUE, Duration.ZERO));
  }

  void cutConnections() {
    lockHolder = null;
  }

  Optional<ReplicaState> replica() {
    return Optional.ofNullable(state.marker).flatMap(marker -> marker.replicaOf("1"));
  }

  Backup backUp() {
    return new Backup(
        table.copy(), Map.copyOf(history), staged == null ? null : staged.copy(), record, server);
  }

  void restore(Backup backup) {
    cutConnections();
    table.rows().clear();
    table.rows().putAll(backup.table.rows());
    history.clear();
    history.putAll(backup.history);
    staged = backup.staged == null ? null : backup.staged.copy();
    stagingIsRestored = staged != null;
    record = backup.record;
    server = backup.server;
  }

  /** Advances the server's WAL position, as any write does. */
  void writeLog(long bytes) {
    server =
        new TargetWalPosition(
            server.systemId(),
            server.database(),
            server.timeline(),
            server.walPosition() + bytes,
            server.replayedTo());
  }

  private TargetState targetState() {
    return new TargetState(
        server, "replica", Map.of(), List.of(), keepsRecord, Stream.ofNullable(record).toList());
  }

  private final class Session
      implements CommitTarget, SupportsTruncate, SupportsStagedLoads, SupportsCommitRecord {
    private String owner;
    private boolean toStaging;

    @Override
    public void acquire(String name) {
      faults.run();
      if (lockHolder != null && !lockHolder.owner.equals(name)) {
        throw new EspelhoException(EspelhoException.Kind.SUPERSEDED, "The tables are locked.");
      }
      owner = name;
      toStaging = false;
      lockHolder = this;
    }

    @Override
    public TargetWalPosition position() {
      return ask(() -> server);
    }

    @Override
    public TargetState inspect() {
      return ask(SimulatedTargetAndState.this::targetState);
    }

    @Override
    public void fence(CommitRecord next) {
      commit(() -> record = next);
    }

    @Override
    public void updateRecord(CommitRecord next) {
      commit(() -> store(next));
    }

    private void store(CommitRecord next) {
      assertThat(next.epoch()).as("the epoch of the record's writer").isEqualTo(record.epoch());
      assertThat(next.revision()).as("no write is made twice").isGreaterThan(record.revision());
      record = next;
    }

    @Override
    public void truncate(Collection<TableName> tables) {
      commit(
          () -> {
            if (tables.contains(IntRows.TABLE)) {
              assertThat(rowsWritten).as("emptied after rows were written").isFalse();
              table.rows().clear();
            }
            if (tables.contains(NEIGHBOUR)) {
              history.clear();
            }
          });
    }

    @Override
    public void createStagingTable(TableName name) {
      commit(
          () -> {
            assertThat(rowsWritten).as("staged again after rows were written").isFalse();
            staged = new ModelTable();
            stagingIsRestored = false;
          });
    }

    @Override
    public void routeToStaging(Set<TableName> tables) {
      toStaging = tables.contains(IntRows.TABLE);
    }

    @Override
    public void publish(Map<TableName, LoadPlan> tables) {
      commit(
          () -> {
            assertThat(staged).as("the staging table").isNotNull();
            ModelTable published = new ModelTable();
            SimulatedUniqueIndex.store(published, staged, BlockedRowWaitPolicy.NONE);
            table.rows().clear();
            table.rows().putAll(published.rows());
            blocked = List.of();
            afterTransaction.run();
          });
    }

    @Override
    public boolean hasStagingTable(TableName name) {
      return ask(() -> staged != null);
    }

    @Override
    public void dropStagingTables(Set<TableName> tables) {
      commit(() -> staged = null);
    }

    /** A staging table has no unique index but the key's. */
    private Outcome write(List<List<Batch>> steps, BlockedRowWaitPolicy wait) {
      assertThat(staged != null && (toStaging || !stagingIsRestored))
          .as("written to staging exactly while a load is staged")
          .isEqualTo(toStaging);
      ModelTable wanted =
          toStaging
              ? staged
              : SimulatedUniqueIndex.withBlockedRows(
                  table, wait.rows().getOrDefault(IntRows.TABLE, List.of()));
      steps.forEach(wanted::apply);
      blocked = toStaging ? List.of() : SimulatedUniqueIndex.store(table, wanted, wait);
      rowsWritten = true;
      Map<TableName, WriteCounts> loaded =
          steps.stream()
              .flatMap(List::stream)
              .filter(batch -> batch.kind() == Batch.Kind.LOAD)
              .collect(
                  Collectors.toMap(
                      Batch::table,
                      batch -> new WriteCounts(batch.rows(), 0, 0, 0),
                      WriteCounts::plus));
      return new Outcome(loaded, blocked.isEmpty() ? Map.of() : Map.of(IntRows.TABLE, blocked));
    }

    @Override
    public Outcome load(List<Batch> batches, BlockedRowWaitPolicy wait) {
      AtomicReference<Outcome> outcome = new AtomicReference<>(new Outcome(Map.of(), wait.rows()));
      for (Batch batch : batches) {
        commit(
            () ->
                outcome.set(
                    write(List.of(List.of(batch)), wait.withRows(outcome.get().blocked()))));
      }
      return outcome.get();
    }

    @Override
    public Outcome apply(List<List<Batch>> steps, BlockedRowWaitPolicy wait, Recorder recorder) {
      if (splitsCommits && steps.size() == 1 && wait.rows().isEmpty() && !toStaging) {
        SimulatedSplit.earlierPart(table, steps.get(0), wait)
            .ifPresent(
                part ->
                    commit(
                        () -> {
                          table.apply(part);
                          partsCommitted++;
                        }));
      }
      AtomicReference<Outcome> outcome = new AtomicReference<>();
      commit(
          () -> {
            outcome.set(
                write(
                    steps.stream()
                        .map(
                            step ->
                                step.stream()
                                    .filter(batch -> batch.kind() != Batch.Kind.APPEND)
                                    .toList())
                        .toList(),
                    wait));
            steps.stream()
                .flatMap(List::stream)
                .filter(batch -> batch.kind() == Batch.Kind.APPEND)
                .forEach(batch -> append(batch, history));
            recorder.recordFor(outcome.get()).ifPresent(this::store);
            applied++;
            if (!toStaging
                && steps.stream()
                    .flatMap(List::stream)
                    .anyMatch(batch -> batch.kind() != Batch.Kind.APPEND)) {
              afterTransaction.run();
            }
          });
      return outcome.get();
    }

    private void commit(Runnable effect) {
      ask(
          () -> {
            effect.run();
            writeLog(1);
            return true;
          });
    }

    private <T> T ask(Supplier<T> question) {
      faults.run();
      if (lockHolder != this) {
        throw lostConnection();
      }
      T answer = question.get();
      faults.run();
      return answer;
    }

    @Override
    public void release() {
      lockHolder = lockHolder == this ? null : lockHolder;
    }

    @Override
    public void abort() {
      release();
    }
  }
}
