package espelho.refresh;

import espelho.config.PipelineSettings;
import espelho.config.TableMapping;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SessionFactory;
import espelho.job.FailureMessages;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.model.TableName;
import espelho.query.QueryPass;
import espelho.query.QueryPassListener;
import espelho.query.QueryPassOptions;
import espelho.query.QueryStartupChecks;
import espelho.query.job.InlineExtraction;
import espelho.query.store.ControlTables;
import espelho.query.store.QueryRunLog;
import espelho.query.store.RunCounts;
import espelho.query.store.RunLogEntry;
import espelho.refresh.RefreshResult.Outcome;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One attempt to refresh one table: a query source's checks and pass, for that table alone, so that
 * its faults hold up no other. Every failure goes to the run log, where {@code status} finds it.
 */
final class TableRefresh implements QueryPassListener {
  private static final Logger LOG = LoggerFactory.getLogger(TableRefresh.class);

  private final RefreshPlan plan;
  private final TableMapping table;
  private final CompletableFuture<Void> abort = new CompletableFuture<>();
  private final CheckFindings findings = new CheckFindings();
  private final List<String> errors = new ArrayList<>();
  private final List<String> warnings = new ArrayList<>();
  private RunCounts counts = RunCounts.NONE;

  TableRefresh(RefreshPlan plan, TableMapping table) {
    this.plan = plan;
    this.table = table;
  }

  /** Ends the attempt from any thread, by closing its connections. It then publishes nothing. */
  void abort() {
    abort.complete(null);
  }

  RefreshResult run(boolean trustTarget) {
    Instant started = Instant.now();
    QueryStartupChecks checks = checks(QueryPassOptions.Goal.RUN, trustTarget, findings);
    try (QueryPass pass = checks.check().orElse(null)) {
      if (pass != null) {
        refuseToUndoNewerLoad(pass);
        return result(
            pass.run(new InlineExtraction(), this, abort) ? Outcome.REFRESHED : Outcome.FAILED);
      }
      findings.problems().forEach(problem -> error(problem.toString().strip()));
      if (checks.foundSeal() || checks.wasLockedOut()) {
        return result(checks.foundSeal() ? Outcome.SEALED : Outcome.LOCKED_OUT);
      }
    } catch (RuntimeException e) {
      error(FailureMessages.inOneLine(e));
    }
    // A cutover ends the session of a refresh or of its checks, which is no failure.
    if (isSealed()) {
      return result(Outcome.SEALED);
    }
    recordFailure(started);
    return result(Outcome.FAILED);
  }

  /** A job keeps the settings of its submission, which may lack masks that the file has now. */
  private void refuseToUndoNewerLoad(QueryPass pass) {
    if (!plan.replacedSuffixes().entrySet().containsAll(pass.replacedSuffixes().entrySet())) {
      throw new EspelhoException(
          EspelhoException.Kind.SUPERSEDED,
          "%s has been loaded under another suffix since this job began. Stop the job, and run it with the current file."
              .formatted(plan.targetOf(table)));
    }
  }

  private QueryStartupChecks checks(QueryPassOptions.Goal goal, boolean trust, CheckFindings into) {
    return new QueryStartupChecks(
            plan.pipeline().only(table),
            plan.stateDirectory()::claims,
            new QueryPassOptions(goal, false, null, trust),
            Instant.now(),
            into)
        .writingAs(plan.submittedAt() + " " + table.source())
        .abortedBy(abort);
  }

  private boolean isSealed() {
    QueryStartupChecks checks = checks(QueryPassOptions.Goal.DRY_RUN, false, new CheckFindings());
    try {
      checks.check().ifPresent(QueryPass::close);
    } catch (RuntimeException e) {
      // Thrown on, it would fail the task, and the stream with it.
      LOG.debug("Whether {} is sealed is unknown.", table.source(), e);
    }
    return checks.foundSeal();
  }

  private RefreshResult result(Outcome outcome) {
    return new RefreshResult(
        outcome, counts, String.join(" ", errors), warnings, findings.warnings());
  }

  /** For a failure that the pass has not recorded itself. */
  @SuppressWarnings("FutureReturnValueIgnored") // Aborting cannot fail.
  private void recordFailure(Instant started) {
    PipelineSettings pipeline = plan.pipeline();
    TableName target = plan.targetOf(table);
    SessionFactory sessions = new SessionFactory(pipeline.postgres());
    abort.thenRun(sessions::abort);
    try (PostgresSession session = sessions.open("espelho refresh")) {
      ControlTables control = new ControlTables(pipeline.postgres().controlSchema());
      control.create(session);
      new QueryRunLog(session, control, pipeline.name())
          .failed(
              RunLogEntry.of(target, RunLogEntry.Kind.FULL, List.of(), started),
              QueryRunLog.Bounds.NONE,
              RunCounts.NONE,
              String.join(" ", errors));
    } catch (SQLException | EspelhoException e) {
      // The metrics and the log still show the failure, and status shows that the table is overdue.
      LOG.debug("The failed refresh of {} could not be recorded.", target);
    }
  }

  @Override
  public void published(String runName, RunCounts published) {
    counts = counts.plus(published);
  }

  @Override
  public void failed(String runName, String why) {
    error(why);
  }

  @Override
  public void info(String line) {
    LOG.debug("{}", line);
  }

  @Override
  public void warn(String line) {
    warnings.add(line);
  }

  @Override
  public void error(String line) {
    errors.add(line);
  }
}
