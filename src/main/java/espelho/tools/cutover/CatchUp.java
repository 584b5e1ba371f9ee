package espelho.tools.cutover;

import espelho.commit.Phase;
import espelho.commit.Replica;
import espelho.config.KafkaSettings;
import espelho.config.Pipeline;
import espelho.config.QuerySettings;
import espelho.config.SqlServerSettings;
import espelho.model.EspelhoException;
import espelho.model.Findings;
import espelho.model.Positions;
import espelho.model.TableBinding;
import espelho.postgres.Errors;
import espelho.postgres.Sql;
import espelho.source.kafka.KafkaInput;
import espelho.source.sqlserver.SqlServerInput;
import espelho.tools.Backlog;
import espelho.tools.Observer;
import espelho.tools.Subject;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;

/** What a cutover must know about how far the target has come. */
public final class CatchUp {
  private static final Duration POLL_INTERVAL = Duration.ofMillis(200);

  private final Subject subject;
  private final Pipeline pipeline;

  public CatchUp(Subject subject) {
    this.subject = subject;
    pipeline = subject.pipeline();
  }

  /** Running the job must not be what empties a table: that is never what a cutover is for. */
  public void check(Findings findings) {
    if (pipeline.source() instanceof QuerySettings) {
      return;
    }
    Optional<Replica> replica = subject.replica();
    boolean running = subject.isRunning();
    for (TableBinding table : subject.tables()) {
      boolean known =
          replica
              .map(found -> found.tables().get(table.source()))
              .filter(found -> found.loadSuffix().equals(subject.mapping(table).load().suffix()))
              .isPresent();
      if (known || (!running && isEmpty(table))) {
        continue;
      }
      Findings.Finding finding =
          replica.isEmpty()
              ? Subject.noRecord(pipeline)
              : new Findings.Finding(
                  table.source() + " has not been loaded under this file's mapping.",
                  "Run the pipeline with this file first.");
      findings.problem(finding.what(), finding.remedy());
    }
  }

  /** Waits for a job that is running. Returns false if one has yet to be run. */
  public boolean awaitRunningJob(Observer observer) {
    if (pipeline.source() instanceof QuerySettings) {
      // The pass under way began too early to have everything.
      while (subject.isRunning()) {
        observer.pause(POLL_INTERVAL, "waiting for the pass under way");
      }
      return false;
    } else if (!subject.isRunning()) {
      return false;
    }
    Positions end = currentEnd();
    boolean arrived =
        subject.awaitJob(
            replica ->
                replica.hasReached(end)
                    && replica.tables().values().stream()
                        .allMatch(
                            table ->
                                table.load().phase() == Phase.STREAMING
                                    && !table.load().backfilling()),
            observer);
    if (!arrived && subject.isRunning()) {
      throw new EspelhoException(
          EspelhoException.Kind.TRANSIENT,
          "The job is running, and is not catching up. No sequence was moved. See status, and the job's log.");
    }
    return arrived;
  }

  public Positions applied() {
    return subject.replica().map(Replica::applied).orElse(Positions.NONE);
  }

  /** Why {@link #isWrittenAfter} cannot see a write to this source, if it cannot. */
  public Optional<String> blindness() {
    if (pipeline.source() instanceof QuerySettings) {
      return Optional.of("a query source has no change log");
    }
    return pipeline.source() instanceof KafkaSettings && pipeline.skipUnmappedTables()
        ? Optional.of("with unmapped_tables: skip a new message may be for any table")
        : Optional.empty();
  }

  /** Whether a mapped table is known to have been written after these positions. */
  public boolean isWrittenAfter(Positions applied) {
    // Only once capture has passed the present do the change tables show all that came before.
    if (blindness().isPresent() || applied.covers(currentEnd())) {
      return false;
    }
    Backlog backlog =
        Backlog.after(
            applied, subject.replica().map(Replica::sourceIdentity).orElse(Map.of()), pipeline);
    if (!backlog.lost().isEmpty()) {
      // Nothing waits for such a table, whatever has been written to it.
      throw new EspelhoException(
          EspelhoException.Kind.LOST_POSITION,
          "The source cannot tell what has changed since the job caught up, so the cutover stopped. Run check for the remedy.");
    }
    return !backlog.waiting().isEmpty();
  }

  private Positions currentEnd() {
    return pipeline.source() instanceof KafkaSettings kafka
        ? new KafkaInput(pipeline, kafka, subject.tables()).currentEnd()
        : new SqlServerInput(
                (SqlServerSettings) pipeline.source(), subject.tables(), pipeline.sourceTimeZone())
            .currentEnd();
  }

  private boolean isEmpty(TableBinding table) {
    try {
      return subject.session().execute("select from " + Sql.quote(table.target()) + " limit 1")
          == 0;
    } catch (SQLException e) {
      throw Errors.explain(e, "reading " + table.target());
    }
  }
}
