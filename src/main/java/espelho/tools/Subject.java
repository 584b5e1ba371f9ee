package espelho.tools;

import espelho.commit.ClaimStore;
import espelho.commit.Replica;
import espelho.commit.StateStore;
import espelho.config.Pipeline;
import espelho.config.QuerySettings;
import espelho.config.TableMapping;
import espelho.model.Findings;
import espelho.model.TableBinding;
import espelho.postgres.Connector;
import espelho.postgres.Errors;
import espelho.postgres.Locks;
import espelho.postgres.PipelineClaims;
import espelho.postgres.Session;
import espelho.postgres.TargetCheck;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** The pipeline that a tool looks at: its checked target, its marker and whether it runs. */
public final class Subject implements AutoCloseable {
  private static final Duration POLL_INTERVAL = Duration.ofMillis(50);

  /** A job that restarts is without its locks for a moment. */
  private static final Duration RESTART_PATIENCE = Duration.ofSeconds(10);

  private final Pipeline pipeline;
  private final StateStore state;
  private final ClaimStore claimFiles;
  private final List<TableBinding> tables;
  private final Connector connector;
  private final Session session;

  private Subject(
      Pipeline pipeline, StateStore state, ClaimStore claimFiles, List<TableBinding> tables) {
    this.pipeline = pipeline;
    this.state = state;
    this.claimFiles = claimFiles;
    this.tables = tables;
    connector = new Connector(pipeline.target());
    session = connect();
  }

  /** Empty if the target fails its start-up checks. */
  public static Optional<Subject> open(Pipeline pipeline, StateStore state, Findings findings) {
    TargetCheck.Result target = TargetCheck.run(pipeline.target(), pipeline.tables(), findings);
    return Optional.ofNullable(target.server())
        .filter(server -> !findings.hasProblems())
        .map(server -> new Subject(pipeline, state, state.claims(server), target.bindings()));
  }

  public Pipeline pipeline() {
    return pipeline;
  }

  public List<TableBinding> tables() {
    return tables;
  }

  public TableMapping mapping(TableBinding table) {
    return pipeline.tables().stream()
        .filter(mapping -> mapping.source().equals(table.source()))
        .findAny()
        .orElseThrow();
  }

  public StateStore state() {
    return state;
  }

  public Session session() {
    return session;
  }

  /** One more session, which the caller closes. */
  public Session connect() {
    return connector.open("espelho tools");
  }

  /** Empty until the job has committed under the file's suffix. */
  public Optional<Replica> replica() {
    return state.markers().read().flatMap(marker -> marker.replicaOf(pipeline.suffix()));
  }

  public PipelineClaims claims(List<TableBinding> some) {
    return claims(some, session);
  }

  /** The claims on these tables, as that session sees them. */
  public PipelineClaims claims(List<TableBinding> some, Session reading) {
    return new PipelineClaims(
        pipeline,
        pipeline.source() instanceof QuerySettings
            ? ""
            : replica().map(Replica::lineage).orElse(""),
        some.stream().map(TableBinding::target).toList(),
        reading,
        claimFiles);
  }

  /** Whether some copy of the job, wherever it runs, holds the locks of these tables. */
  public boolean isRunning() {
    try {
      return new Locks(tables.stream().map(TableBinding::target).toList())
          .holder(session)
          .isPresent();
    } catch (SQLException e) {
      throw Errors.explain(e, "listing its locks");
    }
  }

  /**
   * Waits for a running job to get somewhere. False if none runs, or if it does nothing for longer
   * than a write may take.
   */
  public boolean awaitJob(Predicate<Replica> arrived, Observer observer) {
    Optional<Replica> seen = Optional.empty();
    long movedAt = System.nanoTime();
    long goneAt = movedAt;
    while (true) {
      Optional<Replica> replica = replica();
      if (replica.filter(arrived).isPresent()) {
        return true;
      }
      long now = System.nanoTime();
      if (!replica.map(Replica::frontier).equals(seen.map(Replica::frontier))) {
        seen = replica;
        movedAt = now;
      }
      if (isRunning()) {
        goneAt = now + RESTART_PATIENCE.toNanos();
      }
      if (now - goneAt >= 0 || now - movedAt > pipeline.target().queryTimeout().toNanos()) {
        return false;
      }
      observer.pause(POLL_INTERVAL, "waiting for the job to catch up");
    }
  }

  /** Why there is no marker to go by, and what to do. */
  public static Findings.Finding noRecord(Pipeline pipeline) {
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
