package espelho.ops;

import espelho.commit.store.ClaimStore;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.StateStore;
import espelho.config.PipelineSettings;
import espelho.config.TableMapping;
import espelho.connector.postgres.PipelineClaims;
import espelho.connector.postgres.check.PostgresTargetCheck;
import espelho.connector.postgres.session.AdvisoryLocks;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SessionFactory;
import espelho.job.StateDirLocator;
import espelho.model.EspelhoException;
import espelho.model.Findings;
import espelho.model.LogPositions;
import espelho.model.TableBinding;
import espelho.report.Outcome;
import espelho.report.Reporter;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;

/** The pipeline that a tool looks at: its checked target, its marker and whether it runs. */
public final class InspectedPipeline implements AutoCloseable {
  private static final Duration POLL_INTERVAL = Duration.ofMillis(50);

  /** A job that restarts is without its locks for a moment. */
  private static final Duration RESTART_PATIENCE = Duration.ofSeconds(10);

  private final PipelineSettings pipeline;
  private final StateStore state;
  private final ClaimStore claimFiles;
  private final List<TableBinding> tables;
  private final SessionFactory sessions;
  private final PostgresSession session;

  private InspectedPipeline(
      PipelineSettings pipeline,
      StateStore state,
      ClaimStore claimFiles,
      List<TableBinding> tables) {
    this.pipeline = pipeline;
    this.state = state;
    this.claimFiles = claimFiles;
    this.tables = tables;
    sessions = new SessionFactory(pipeline.target());
    session = connect();
  }

  /** Empty if the target fails its start-up checks. */
  public static Optional<InspectedPipeline> open(PipelineSettings pipeline, Findings findings) {
    try {
      StateStore state = StateDirLocator.of(pipeline);
      PostgresTargetCheck.Result target =
          PostgresTargetCheck.run(pipeline.target(), pipeline.tables(), findings);
      return Optional.ofNullable(target.server())
          .filter(server -> !findings.hasProblems())
          .map(
              server ->
                  new InspectedPipeline(pipeline, state, state.claims(server), target.bindings()));
    } catch (EspelhoException e) {
      findings.problem(e);
      return Optional.empty();
    }
  }

  /** Runs one step of a tool on the pipeline, or reports the target's problems and refuses. */
  public static Outcome use(
      PipelineSettings pipeline, Reporter reporter, Function<InspectedPipeline, Outcome> step) {
    Findings findings = new Findings();
    try (InspectedPipeline inspected = open(pipeline, findings).orElse(null)) {
      if (inspected == null) {
        reporter.findings(findings);
        return Outcome.REFUSED;
      }
      return step.apply(inspected);
    }
  }

  public PipelineSettings pipeline() {
    return pipeline;
  }

  public List<TableBinding> tables() {
    return tables;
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

  /** One more session, which the caller closes. */
  public PostgresSession connect() {
    return sessions.open("espelho tools");
  }

  /** Empty until the job has committed under the file's suffix. */
  public Optional<ReplicaState> replica() {
    return state.markers().read().flatMap(marker -> marker.replicaOf(pipeline.suffix()));
  }

  /** The source positions up to which the target has every change. */
  public LogPositions applied() {
    return replica().map(ReplicaState::applied).orElse(LogPositions.NONE);
  }

  public PipelineClaims claims(List<TableBinding> some) {
    return claims(some, session);
  }

  /** The claims on these tables, as that session sees them. */
  public PipelineClaims claims(List<TableBinding> some, PostgresSession reading) {
    return new PipelineClaims(
        pipeline,
        pipeline.source().hasChangeLog() ? replica().map(ReplicaState::lineage).orElse("") : "",
        some.stream().map(TableBinding::target).toList(),
        reading,
        claimFiles);
  }

  /** Whether some copy of the job, wherever it runs, holds the locks of these tables. */
  public boolean isRunning() {
    try {
      return new AdvisoryLocks(tables.stream().map(TableBinding::target).toList())
          .holder(session)
          .isPresent();
    } catch (SQLException e) {
      throw PostgresErrors.explain(e, "listing its locks");
    }
  }

  /**
   * Waits for a running job to get somewhere. False if none runs, or if it does nothing for longer
   * than a write may take.
   */
  public boolean awaitJob(Predicate<ReplicaState> arrived, ProgressListener listener) {
    Optional<ReplicaState> seen = Optional.empty();
    long movedAt = System.nanoTime();
    long goneAt = movedAt;
    while (true) {
      Optional<ReplicaState> replica = replica();
      if (replica.filter(arrived).isPresent()) {
        return true;
      }
      long now = System.nanoTime();
      if (!replica.map(ReplicaState::frontier).equals(seen.map(ReplicaState::frontier))) {
        seen = replica;
        movedAt = now;
      }
      if (isRunning()) {
        goneAt = now + RESTART_PATIENCE.toNanos();
      }
      if (now - goneAt >= 0 || now - movedAt > pipeline.target().queryTimeout().toNanos()) {
        return false;
      }
      listener.pause(POLL_INTERVAL, "waiting for the job to catch up");
    }
  }

  /** Why there is no marker to go by, and what to do. */
  public static Findings.Finding noRecord(PipelineSettings pipeline) {
    return new Findings.Finding(
        "state_dir has no record of pipeline "
            + pipeline.name()
            + " under group_id_suffix \""
            + pipeline.suffix()
            + "\".",
        "Run it first. If it has run, set state_dir to the folder that the job uses.");
  }

  @Override
  public void close() {
    session.close();
  }
}
