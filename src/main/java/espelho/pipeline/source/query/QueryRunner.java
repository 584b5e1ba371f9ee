package espelho.pipeline.source.query;

import espelho.config.PipelineSettings;
import espelho.job.FailureMessages;
import espelho.job.RunContext;
import espelho.job.StateDirLocator;
import espelho.model.EspelhoException;
import espelho.model.Findings;
import espelho.query.PassListener;
import espelho.query.PassRequest;
import espelho.query.QueryPass;
import espelho.query.QueryStartup;
import espelho.report.Outcome;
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
final class QueryRunner implements PassListener {
  /** With {@code --every}, a lasting failure ends the process, so that its supervisor notices. */
  private static final int MOST_FAILURES_IN_A_ROW = 5;

  private final RunContext context;
  private final PipelineSettings pipeline;
  private final Set<Findings.Finding> warned = new HashSet<>();
  private Findings findings;

  /** Applies to the first pass only: the user has not accepted later changes to the target. */
  private boolean trustTarget;

  QueryRunner(PipelineSettings pipeline, RunContext context) {
    this.pipeline = pipeline;
    this.context = context;
    trustTarget = context.trustTarget();
    findings = context.findings();
  }

  Outcome check() {
    Outcome outcome = printPlan(new PassRequest(PassRequest.Goal.CHECK, false, null), 1);
    if (outcome == Outcome.DONE) {
      context.reporter().info("Pipeline " + pipeline.name() + " is ready.");
    }
    return outcome;
  }

  Outcome run(PassRequest request, @Nullable Duration every) {
    if (request.goal() == PassRequest.Goal.DRY_RUN) {
      return printPlan(request, Integer.MAX_VALUE);
    }
    try (ExtractionCluster cluster = new ExtractionCluster(context.host(), pipeline)) {
      Outcome outcome = every == null ? pass(request, cluster) : repeat(request, cluster, every);
      if (every == null && outcome == Outcome.FAILED && context.isStopRequested()) {
        error("Stopped before the pass was complete. Run it again to resume.");
      }
      return outcome;
    }
  }

  private Outcome repeat(PassRequest request, ExtractionCluster cluster, Duration every) {
    int failures = 0;
    for (boolean first = true; !context.isStopRequested(); first = false) {
      long due = System.nanoTime() + every.toNanos();
      Outcome outcome = pass(request, cluster);
      failures = outcome == Outcome.DONE ? 0 : failures + 1;
      if (first && outcome == Outcome.REFUSED) {
        return outcome;
      } else if (failures == MOST_FAILURES_IN_A_ROW) {
        error("Giving up after " + failures + " failed passes in a row.");
        return Outcome.FAILED;
      }
      long wait = due - System.nanoTime();
      context.stop().get().copy().completeOnTimeout(null, wait, TimeUnit.NANOSECONDS).join();
    }
    info("Stopped. Run it again to resume.");
    return Outcome.DONE;
  }

  private Outcome pass(PassRequest request, ExtractionCluster cluster) {
    try (QueryPass pass = start(request).orElse(null)) {
      if (pass == null) {
        return Outcome.REFUSED;
      }
      boolean complete =
          request.goal() == PassRequest.Goal.REPLAY_QUARANTINE
              ? pass.replayQuarantine(this)
              : pass.run(cluster, cluster.readers(), this, context.stop().get());
      return complete ? Outcome.DONE : Outcome.FAILED;
    } catch (EspelhoException e) {
      error(FailureMessages.explain(e));
      return Outcome.FAILED;
    }
  }

  private Outcome printPlan(PassRequest request, int linesPerTable) {
    try (QueryPass pass = start(request).orElse(null)) {
      if (pass == null) {
        return Outcome.REFUSED;
      }
      pass.describePlan().stream()
          .flatMap(lines -> lines.stream().limit(linesPerTable))
          .forEach(context.reporter()::info);
      context.reporter().info(pass.recordNote());
      return Outcome.DONE;
    }
  }

  /** Runs the start-up checks before a pass. Each warning is printed only once. */
  private Optional<QueryPass> start(PassRequest request) {
    PassRequest trusted =
        new PassRequest(request.goal(), request.force(), request.period(), trustTarget);
    StateDirectory stateDir = StateDirLocator.of(pipeline);
    Optional<QueryPass> pass =
        new QueryStartup(pipeline, stateDir::claims, trusted, Instant.now(), findings).check();
    trustTarget = false;
    Findings unreported = new Findings();
    findings.warnings().stream()
        .filter(warned::add)
        .forEach(warning -> unreported.warning(warning.what(), warning.remedy()));
    findings.problems().forEach(problem -> unreported.problem(problem.what(), problem.remedy()));
    context.reporter().findings(unreported);
    findings = new Findings();
    return pass;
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
