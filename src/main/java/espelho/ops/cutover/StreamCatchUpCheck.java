package espelho.ops.cutover;

import espelho.commit.store.MarkerTableEntry;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.TablePhase;
import espelho.connector.postgres.session.PostgresErrors;
import espelho.connector.postgres.session.SqlNames;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.model.LogPositions;
import espelho.model.TableBinding;
import espelho.ops.InspectedPipeline;
import espelho.ops.ToolProgressListener;
import espelho.report.MessageReporter;
import espelho.source.ChangeSource;
import espelho.source.SourceBacklog;
import java.sql.SQLException;
import java.util.Map;
import java.util.Optional;

/** Checks a change stream's progress for a cutover, from its marker and its source's backlog. */
public record StreamCatchUpCheck(InspectedPipeline inspected, ChangeSource source)
    implements CatchUpCheck {

  /** Refuses a table that running the job would empty, which a cutover must never do. */
  @Override
  public void check(CheckFindings findings) {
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
      CheckFindings.Finding finding =
          replica.isEmpty()
              ? InspectedPipeline.noMarker(inspected.pipeline())
              : new CheckFindings.Finding(
                  table.source() + " has not been loaded under this file's mapping.",
                  "Run the pipeline with this file first.");
      findings.problem(finding.what(), finding.remedy());
    }
  }

  @Override
  public boolean awaitRunningJob(ToolProgressListener listener, MessageReporter reporter) {
    if (!inspected.isRunningOrReconnecting(listener)) {
      return false;
    }
    LogPositions end = source.currentEnd();
    boolean caughtUp = inspected.awaitJob(it -> it.hasReached(end) && isLoaded(it), listener);
    if (!caughtUp && inspected.isRunning()) {
      throw new EspelhoException(
          EspelhoException.Kind.TRANSIENT,
          "The job is running, and is not catching up. No sequence was moved. See status, and the job's log.");
    }
    return caughtUp;
  }

  @Override
  public Optional<String> whyWritesAreUndetectable() {
    return source.whyBacklogIsAmbiguous();
  }

  @Override
  public boolean isWrittenAfter(LogPositions applied) {
    if (whyWritesAreUndetectable().isPresent()) {
      return false;
    }
    // currentEnd() waits for capture to reach the present, so the backlog below is complete.
    LogPositions end = source.currentEnd();
    if (applied.covers(end)) {
      return false;
    }
    SourceBacklog backlog =
        source.backlogThrough(
            end,
            inspected.pipeline().sourceTables(),
            applied,
            inspected.replica().map(ReplicaState::sourceIdentity).orElse(Map.of()));
    if (!backlog.lost().isEmpty()) {
      // A lost table has no backlog, whatever has been written to it.
      throw new EspelhoException(
          EspelhoException.Kind.LOST_POSITION,
          "The source cannot tell what has changed since the job caught up, so the cutover stopped. Run check for the remedy.");
    }
    return !backlog.waiting().isEmpty();
  }

  private static boolean isLoaded(ReplicaState replica) {
    return replica.tables().values().stream()
        .map(MarkerTableEntry::load)
        .allMatch(load -> load.phase() == TablePhase.STREAMING && !load.backfilling());
  }

  private boolean isEmpty(TableBinding table) {
    try {
      return !inspected.session().exists(SqlNames.quote(table.target()));
    } catch (SQLException e) {
      throw PostgresErrors.explain(e, "reading " + table.target());
    }
  }
}
