package espelho.ops.cutover;

import espelho.commit.store.ReplicaState;
import espelho.commit.store.TablePhase;
import espelho.config.KafkaSourceSettings;
import espelho.config.PipelineSettings;
import espelho.config.QuerySourceSettings;
import espelho.config.SqlServerSettings;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.EspelhoException;
import espelho.model.Findings;
import espelho.model.LogPositions;
import espelho.model.TableBinding;
import espelho.ops.InspectedPipeline;
import espelho.ops.ProgressListener;
import espelho.source.SourceBacklog;
import espelho.source.kafka.KafkaChangeSource;
import espelho.source.sqlserver.SqlServerChangeSource;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** What a cutover must know about how far the target has come. */
public final class CatchUpCheck {
  private static final Duration POLL_INTERVAL = Duration.ofMillis(200);

  private final InspectedPipeline inspected;
  private final PipelineSettings pipeline;

  public CatchUpCheck(InspectedPipeline inspected) {
    this.inspected = inspected;
    pipeline = inspected.pipeline();
  }

  /** Running the job must not be what empties a table: that is never what a cutover is for. */
  public void check(Findings findings) {
    if (pipeline.source() instanceof QuerySourceSettings) {
      return;
    }
    Optional<ReplicaState> replica = inspected.replica();
    boolean running = inspected.isRunning();
    for (TableBinding table : inspected.tables()) {
      boolean known =
          replica
              .map(found -> found.tables().get(table.source()))
              .filter(found -> found.loadSuffix().equals(inspected.mapping(table).load().suffix()))
              .isPresent();
      if (known || (!running && isEmpty(table))) {
        continue;
      }
      Findings.Finding finding =
          replica.isEmpty()
              ? InspectedPipeline.noRecord(pipeline)
              : new Findings.Finding(
                  table.source() + " has not been loaded under this file's mapping.",
                  "Run the pipeline with this file first.");
      findings.problem(finding.what(), finding.remedy());
    }
  }

  /** Waits for a job that is running. Returns false if one has yet to be run. */
  public boolean awaitRunningJob(ProgressListener listener) {
    if (pipeline.source() instanceof QuerySourceSettings) {
      // The pass under way began too early to have everything.
      while (inspected.isRunning()) {
        listener.pause(POLL_INTERVAL, "waiting for the pass under way");
      }
      return false;
    } else if (!inspected.isRunning()) {
      return false;
    }
    LogPositions end = currentEnd();
    boolean arrived =
        inspected.awaitJob(
            replica ->
                replica.hasReached(end)
                    && replica.tables().values().stream()
                        .allMatch(
                            table ->
                                table.load().phase() == TablePhase.STREAMING
                                    && !table.load().backfilling()),
            listener);
    if (!arrived && inspected.isRunning()) {
      throw new EspelhoException(
          EspelhoException.Kind.TRANSIENT,
          "The job is running, and is not catching up. No sequence was moved. See status, and the job's log.");
    }
    return arrived;
  }

  public LogPositions applied() {
    return inspected.replica().map(ReplicaState::applied).orElse(LogPositions.NONE);
  }

  /** Why {@link #isWrittenAfter} cannot see a write to this source, if it cannot. */
  public Optional<String> blindness() {
    if (pipeline.source() instanceof QuerySourceSettings) {
      return Optional.of("a query source has no change log");
    }
    return pipeline.source() instanceof KafkaSourceSettings && pipeline.skipUnmappedTables()
        ? Optional.of("with unmapped_tables: skip a new message may be for any table")
        : Optional.empty();
  }

  /** Whether a mapped table is known to have been written after these positions. */
  public boolean isWrittenAfter(LogPositions applied) {
    // Only once capture has passed the present do the change tables show all that came before.
    if (blindness().isPresent() || applied.covers(currentEnd())) {
      return false;
    }
    SourceBacklog backlog =
        (pipeline.source() instanceof KafkaSourceSettings k
                ? new KafkaChangeSource(pipeline, k, List.of())
                : new SqlServerChangeSource(
                    (SqlServerSettings) pipeline.source(), List.of(), pipeline.sourceTimeZone()))
            .backlog(
                pipeline.sourceTables(),
                applied,
                inspected.replica().map(ReplicaState::sourceIdentity).orElse(Map.of()));
    if (!backlog.lost().isEmpty()) {
      // Nothing waits for such a table, whatever has been written to it.
      throw new EspelhoException(
          EspelhoException.Kind.LOST_POSITION,
          "The source cannot tell what has changed since the job caught up, so the cutover stopped. Run check for the remedy.");
    }
    return !backlog.waiting().isEmpty();
  }

  private LogPositions currentEnd() {
    return pipeline.source() instanceof KafkaSourceSettings kafka
        ? new KafkaChangeSource(pipeline, kafka, inspected.tables()).currentEnd()
        : new SqlServerChangeSource(
                (SqlServerSettings) pipeline.source(),
                inspected.tables(),
                pipeline.sourceTimeZone())
            .currentEnd();
  }

  private boolean isEmpty(TableBinding table) {
    try {
      return inspected
              .session()
              .execute("select from " + SqlNames.quote(table.target()) + " limit 1")
          == 0;
    } catch (SQLException e) {
      throw PostgresErrors.explain(e, "reading " + table.target());
    }
  }
}
