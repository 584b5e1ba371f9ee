package espelho.pipeline.source.query;

import espelho.config.PipelineSettings;
import espelho.job.FailureMessages;
import espelho.job.StartCommandContext;
import espelho.job.StateDirLocator;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.query.QueryPass;
import espelho.query.QueryPassListener;
import espelho.query.QueryPassOptions;
import espelho.query.QueryStartupChecks;
import espelho.report.CommandOutcome;
import espelho.state.directory.StateDirectory;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Carries out {@code check} and {@code run} for a query source: one pass, or repeated passes. */
final class QueryRunner implements QueryPassListener {
  /** With {@code --every}, a lasting failure ends the process, so that its supervisor notices. */
  private static final int MOST_FAILURES_IN_A_ROW = 5;

  private final StartCommandContext context;
  private final PipelineSettings pipeline;
  private final Set<CheckFindings.Finding> warned = new HashSet<>();
  private CheckFindings findings;
  private @Nullable Thread checker;

  /** Applies to the first pass only: the user has not accepted later changes to the target. */
  private boolean trustTarget;

  QueryRunner(PipelineSettings pipeline, StartCommandContext context) {
    this.pipeline = pipeline;
    this.context = context;
    trustTarget = context.trustTarget();
    findings = context.findings();
  }

  CommandOutcome check() {
    CommandOutcome outcome =
        printPlan(new QueryPassOptions(QueryPassOptions.Goal.CHECK, false, null), 1);
    if (outcome == CommandOutcome.DONE) {
      context.reporter().info("Pipeline " + pipeline.name() + " is ready.");
    }
    return outcome;
  }

  CommandOutcome run(QueryPassOptions request, @Nullable Duration every) {
    if (request.goal() == QueryPassOptions.Goal.DRY_RUN) {
      return printPlan(request, Integer.MAX_VALUE);
    }
    try (QueryJobSubmitter cluster = new QueryJobSubmitter(context.host(), pipeline)) {
      CommandOutcome outcome =
          every == null ? pass(request, cluster) : repeat(request, cluster, every);
      if (every == null && outcome == CommandOutcome.FAILED && context.isStopRequested()) {
        error("Stopped before the pass was complete. Run it again to resume.");
      }
      return outcome;
    }
  }

  @SuppressWarnings("FutureReturnValueIgnored") // Interrupting cannot fail.
  private CommandOutcome repeat(
      QueryPassOptions request, QueryJobSubmitter cluster, Duration every) {
    int failures = 0;
    context.stop().get().thenRun(this::interruptChecks);
    for (boolean first = true; !context.isStopRequested(); first = false) {
      long due = System.nanoTime() + every.toNanos();
      CommandOutcome outcome = pass(request, cluster);
      failures = outcome == CommandOutcome.DONE ? 0 : failures + 1;
      if (context.isStopRequested()) {
        break;
      } else if (first && outcome == CommandOutcome.REFUSED) {
        return outcome;
      } else if (failures == MOST_FAILURES_IN_A_ROW) {
        error("Giving up after " + failures + " failed passes in a row.");
        return CommandOutcome.FAILED;
      }
      long wait = due - System.nanoTime();
      context.stop().get().copy().completeOnTimeout(null, wait, TimeUnit.NANOSECONDS).join();
    }
    info("Stopped. Run it again to resume.");
    return CommandOutcome.DONE;
  }

  private CommandOutcome pass(QueryPassOptions request, QueryJobSubmitter cluster) {
    try (QueryPass pass = start(request).orElse(null)) {
      if (pass == null) {
        return CommandOutcome.REFUSED;
      }
      boolean complete =
          request.goal() == QueryPassOptions.Goal.REPLAY_QUARANTINE
              ? pass.replayQuarantine(this)
              : pass.run(cluster.extractor(), this, context.stop().get());
      return complete ? CommandOutcome.DONE : CommandOutcome.FAILED;
    } catch (EspelhoException e) {
      error(FailureMessages.explain(e));
      return CommandOutcome.FAILED;
    }
  }

  private CommandOutcome printPlan(QueryPassOptions request, int linesPerTable) {
    try (QueryPass pass = start(request).orElse(null)) {
      if (pass == null) {
        return CommandOutcome.REFUSED;
      }
      pass.describePlan().stream()
          .flatMap(lines -> lines.stream().limit(linesPerTable))
          .forEach(context.reporter()::info);
      context.reporter().info(pass.recordNote());
      return CommandOutcome.DONE;
    }
  }

  /** Runs the start-up checks before a pass. Each warning is printed only once. */
  private Optional<QueryPass> start(QueryPassOptions request) {
    QueryPassOptions trusted =
        new QueryPassOptions(request.goal(), request.force(), request.period(), trustTarget);
    StateDirectory stateDir = StateDirLocator.of(pipeline);
    Optional<QueryPass> pass;
    setChecker(Thread.currentThread());
    try {
      pass =
          new QueryStartupChecks(pipeline, stateDir::claims, trusted, Instant.now(), findings)
              .check();
    } finally {
      setChecker(null);
      Thread.interrupted();
    }
    trustTarget = false;
    CheckFindings unreported = new CheckFindings();
    findings.warnings().stream()
        .filter(warned::add)
        .forEach(warning -> unreported.warning(warning.what(), warning.remedy()));
    findings.problems().forEach(problem -> unreported.problem(problem.what(), problem.remedy()));
    context.reporter().findings(unreported);
    findings = new CheckFindings();
    return pass;
  }

  /** The checks change nothing, and may be waiting minutes for a password's rotation. */
  private synchronized void interruptChecks() {
    if (checker != null) {
      checker.interrupt();
    }
  }

  private synchronized void setChecker(@Nullable Thread thread) {
    checker = thread;
  }

  @Override
  public void info(String line) {
    context.reporter().info(Instant.now().truncatedTo(ChronoUnit.SECONDS) + " " + line);
  }

  @Override
  public void warn(String line) {
    context.reporter().warn(line);
  }

  @Override
  public void error(String line) {
    context.reporter().error(line);
  }
}
