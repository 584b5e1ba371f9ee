package espelho.ops;

import espelho.commit.store.ClaimStore;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.StateStore;
import espelho.commit.store.TablePhase;
import espelho.config.PipelineSettings;
import espelho.config.TableMapping;
import espelho.connector.postgres.PipelineClaims;
import espelho.connector.postgres.catalog.PostgresCatalog;
import espelho.connector.postgres.check.ForeignKeyCheck;
import espelho.connector.postgres.check.PostgresTargetCheck;
import espelho.connector.postgres.index.DroppedIndex;
import espelho.connector.postgres.index.IndexRebuildCheck;
import espelho.connector.postgres.session.AdvisoryLocks;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SessionFactory;
import espelho.job.StateDirLocator;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.model.LogPositions;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.refresh.RefreshLease;
import espelho.report.CommandOutcome;
import espelho.report.MessageReporter;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A tool's view of a pipeline: its checked target tables, a session, its marker and its job. */
public final class InspectedPipeline implements AutoCloseable {
  private static final Duration POLL_INTERVAL = Duration.ofMillis(50);
  private static final Duration PASS_POLL_INTERVAL = Duration.ofMillis(200);

  /** A restarting job holds no locks for a moment, so it counts as running for this long. */
  private static final Duration RESTART_GRACE = Duration.ofSeconds(10);

  /** A job that was never seen may be reconnecting, as it does after a table has been altered. */
  private static final Duration RECONNECT_GRACE = Duration.ofMillis(1500);

  private final PipelineSettings pipeline;
  private final StateStore state;
  private final ClaimStore claimFiles;
  private final List<TableBinding> tables;
  private final SessionFactory sessions;
  private final PostgresSession session;

  /** From when a job without its locks counts as stopped. */
  private volatile OptionalLong stoppedAt = OptionalLong.empty();

  private InspectedPipeline(
      PipelineSettings pipeline,
      StateStore state,
      ClaimStore claimFiles,
      List<TableBinding> tables,
      @Nullable PostgresSession shared) {
    this.pipeline = pipeline;
    this.state = state;
    this.claimFiles = claimFiles;
    this.tables = tables;
    sessions = new SessionFactory(pipeline.postgres());
    session = shared == null ? connect() : shared;
  }

  /** Empty if the target fails its start-up checks, other than {@link #checkWritable}'s. */
  public static Optional<InspectedPipeline> open(
      PipelineSettings pipeline, CheckFindings findings) {
    try {
      StateStore state = StateDirLocator.of(pipeline);
      PostgresTargetCheck.Result target = PostgresTargetCheck.runForReading(pipeline, findings);
      if (target.server() != null && !findings.hasProblems()) {
        ClaimStore claims = state.claims(target.server());
        return Optional.of(new InspectedPipeline(pipeline, state, claims, target.bindings(), null));
      }
    } catch (EspelhoException e) {
      findings.problem(e);
    }
    return Optional.empty();
  }

  /** Runs one step of a tool on the pipeline, or reports the target's problems and refuses. */
  public static CommandOutcome use(
      PipelineSettings pipeline,
      MessageReporter reporter,
      Function<InspectedPipeline, CommandOutcome> step) {
    CheckFindings findings = new CheckFindings();
    try (InspectedPipeline inspected = open(pipeline, findings).orElse(null)) {
      if (inspected == null) {
        return reporter.refuse(findings);
      }
      return step.apply(inspected);
    }
  }

  public PipelineSettings pipeline() {
    return pipeline;
  }

  /** The view of the streamed tables alone. It shares this one's session, and is not closed. */
  public Optional<InspectedPipeline> streamed() {
    return pipeline.streamed().map(this::part);
  }

  /** The same for the tables that are read by query. */
  public Optional<InspectedPipeline> queried() {
    return pipeline.queried().map(this::part);
  }

  private InspectedPipeline part(PipelineSettings part) {
    Set<TableName> sources = Set.copyOf(part.sourceTables());
    List<TableBinding> some = tables.stream().filter(it -> sources.contains(it.source())).toList();
    return new InspectedPipeline(part, state, claimFiles, some, session);
  }

  public List<TableBinding> tables() {
    return tables;
  }

  public List<TableName> sources() {
    return tables.stream().map(TableBinding::source).toList();
  }

  public List<TableName> targets() {
    return tables.stream().map(TableBinding::target).toList();
  }

  public TableMapping mapping(TableBinding table) {
    return pipeline.mapping(table.source());
  }

  public StateStore state() {
    return state;
  }

  public PostgresSession session() {
    return session;
  }

  /** Opens another session, which the caller closes. */
  public PostgresSession connect() {
    return sessions.open("espelho tools");
  }

  /** Empty until the job has committed under the file's suffix. */
  public Optional<ReplicaState> replica() {
    return state.markers().read().flatMap(marker -> marker.replicaOf(pipeline.suffix()));
  }

  /** The source positions up to which the target has every change. */
  public LogPositions applied() {
    return replica().map(ReplicaState::appliedToAll).orElse(LogPositions.NONE);
  }

  public PipelineClaims claims(List<TableBinding> bindings) {
    return claims(bindings, session);
  }

  /** The claims on these tables, read and written through the given session. */
  public PipelineClaims claims(List<TableBinding> bindings, PostgresSession through) {
    return new PipelineClaims(
        pipeline,
        pipeline.streamed().flatMap(any -> replica()).map(ReplicaState::lineage).orElse(""),
        bindings.stream().map(TableBinding::target).toList(),
        bindings.stream()
            .filter(table -> mapping(table).isQueried())
            .map(TableBinding::target)
            .toList(),
        through,
        claimFiles);
  }

  /** The further checks of a tool that is about to write rows to these tables. */
  public void checkWritable(List<TableBinding> written, CheckFindings findings) {
    claims(written).checkWritable(findings);
    if (!findings.hasProblems()) {
      checkForeignKeys(findings);
    }
  }

  /** Reports what the target's foreign keys ask of a writer. */
  public void checkForeignKeys(CheckFindings findings) {
    CheckFindings foreignKeys = new CheckFindings();
    try {
      ForeignKeyCheck.check(
          session,
          session.role(),
          PostgresCatalog.describe(session, targets()).values(),
          TableBinding.otherTargetsOf(tables),
          foreignKeys);
    } catch (SQLException e) {
      findings.problem(PostgresErrors.explain(e, "being checked"));
    }
    foreignKeys.problems().forEach(problem -> findings.problem(problem.what(), problem.remedy()));
  }

  /** The indexes that were dropped for a load, and that their tables still lack. */
  public List<DroppedIndex> droppedIndexes() {
    try {
      return IndexRebuildCheck.dropped(session, pipeline, tables).stream()
          .filter(DroppedIndex::hasTable)
          .toList();
    } catch (SQLException e) {
      throw PostgresErrors.explain(e, "listing the dropped indexes");
    }
  }

  /** Whether a cutover of this pipeline, under the file's suffix, has sealed every table. */
  public boolean isSealed() {
    return claims(tables).isSealed();
  }

  /**
   * Whether some copy of the job, wherever it runs, holds the locks of these tables. Remembers when
   * it last did, so that a wait can tell a restart from a stop.
   */
  public boolean isRunning() {
    try {
      List<TableName> locks = new ArrayList<>(targets());
      if (pipeline.queried().isPresent()) {
        locks.add(RefreshLease.nameOf(pipeline));
      }
      boolean held = new AdvisoryLocks(locks).holder(session).isPresent();
      if (held || stoppedAt.isEmpty()) {
        stoppedAt =
            OptionalLong.of(System.nanoTime() + (held ? RESTART_GRACE : RECONNECT_GRACE).toNanos());
      }
      return held;
    } catch (SQLException e) {
      throw PostgresErrors.explain(e, "listing its locks");
    }
  }

  /** As {@link #isRunning}, but waits a moment for a job that may be about to lock again. */
  public boolean isRunningOrReconnecting(ToolProgressListener listener) {
    while (!isRunning()) {
      if (isPastGrace() || replica().isEmpty()) {
        return false;
      }
      listener.pause(POLL_INTERVAL, "waiting to see whether the job reconnects");
    }
    return true;
  }

  private boolean isPastGrace() {
    return System.nanoTime() - stoppedAt.orElseThrow() >= 0;
  }

  /**
   * Waits for the passes that are reading these tables now. Later ones may follow without a gap.
   */
  public void awaitPass(ToolProgressListener listener) {
    AdvisoryLocks locks = new AdvisoryLocks(targets());
    try {
      List<Integer> underWay = locks.holders(session);
      while (!Collections.disjoint(locks.holders(session), underWay)) {
        listener.pause(PASS_POLL_INTERVAL, "waiting for the pass under way");
      }
    } catch (SQLException e) {
      throw PostgresErrors.explain(e, "listing its locks");
    }
  }

  /**
   * Waits until the replica's state meets a condition. False if no job is running, or if it commits
   * nothing for longer than {@code query_timeout_seconds} and has no index to build.
   */
  public boolean awaitJob(Predicate<ReplicaState> condition, ToolProgressListener listener) {
    Optional<ReplicaState> seen = Optional.empty();
    long lastCommitAt = System.nanoTime();
    while (true) {
      Optional<ReplicaState> replica = replica();
      if (replica.filter(condition).isPresent()) {
        return true;
      }
      long now = System.nanoTime();
      if (!replica.map(ReplicaState::progress).equals(seen.map(ReplicaState::progress))
          || replica
              .filter(it -> it.tables().values().stream().anyMatch(it::isIndexing))
              .isPresent()) {
        seen = replica;
        lastCommitAt = now;
      }
      if ((!isRunning() && isPastGrace())
          || now - lastCommitAt > pipeline.postgres().queryTimeout().toNanos()) {
        return false;
      }
      listener.pause(
          POLL_INTERVAL,
          "waiting for the job to catch up"
              + replica.map(InspectedPipeline::loadsUnderWay).orElse(""));
    }
  }

  /** A load can take hours, so a wait names it. */
  private static String loadsUnderWay(ReplicaState replica) {
    List<TableName> loading =
        replica.tables().entrySet().stream()
            .filter(
                table ->
                    table.getValue().load().phase() == TablePhase.LOADING
                        || table.getValue().load().backfilling())
            .map(Map.Entry::getKey)
            .toList();
    if (!loading.isEmpty()) {
      return " (still loading: " + CheckFindings.abbreviate(loading) + ")";
    }
    List<TableName> indexing = List.copyOf(replica.stats().missingIndexes().keySet());
    return indexing.isEmpty()
        ? ""
        : " (still indexing: " + CheckFindings.abbreviate(indexing) + ")";
  }

  /** The finding for a pipeline that has no marker under its suffix. */
  public static CheckFindings.Finding noMarker(PipelineSettings pipeline) {
    return new CheckFindings.Finding(
        "state_dir has no record of pipeline %s under group_id_suffix \"%s\"."
            .formatted(pipeline.name(), pipeline.suffix()),
        "Run it first. If it has run, set state_dir to the folder that the job uses.");
  }

  @Override
  public void close() {
    session.close();
  }
}
