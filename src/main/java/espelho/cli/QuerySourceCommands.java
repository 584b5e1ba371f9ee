package espelho.cli;

import espelho.config.PipelineSettings;
import espelho.job.ExtractionCluster;
import espelho.job.StateDirLocator;
import espelho.model.EspelhoException;
import espelho.model.Findings;
import espelho.query.PassListener;
import espelho.query.PassRequest;
import espelho.query.QueryPass;
import espelho.query.QueryStartup;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/** What {@code check} and {@code run} do with a query source. */
final class QuerySourceCommands implements PassListener {
  /** A fault that passes is outwaited; one that stays must reach whoever watches the process. */
  private static final int MOST_FAILURES_IN_A_ROW = 5;

  private final CommandContext context;
  private final PipelineSettings pipeline;
  private final Set<Findings.Finding> warned = new HashSet<>();
  private Findings findings;

  /** Holds for one pass: what happens to the target after that has not been accepted. */
  private boolean trustTarget;

  /** The findings are those of the file. */
  QuerySourceCommands(
      CommandContext context, PipelineSettings pipeline, boolean trustTarget, Findings findings) {
    this.trustTarget = trustTarget;
    this.context = context;
    this.pipeline = pipeline;
    this.findings = findings;
  }

  int check() {
    int status = outline(new PassRequest(PassRequest.Goal.CHECK, false, null), 1);
    if (status == ExitStatus.DONE) {
      context.console().say("Pipeline " + pipeline.name() + " is ready.");
    }
    return status;
  }

  int run(QueryOptions options) {
    PassRequest request = options.request();
    if (request.goal() == PassRequest.Goal.DRY_RUN) {
      return outline(request, Integer.MAX_VALUE);
    }
    try (ExtractionCluster cluster = new ExtractionCluster(context.host(), pipeline)) {
      Duration every = options.every().orElse(null);
      int status = every == null ? pass(request, cluster) : repeat(request, cluster, every);
      if (every == null && status == ExitStatus.FAILED && isStopping()) {
        complain("Stopped before the pass was complete. Run it again to resume.");
      }
      return status;
    }
  }

  private int repeat(PassRequest request, ExtractionCluster cluster, Duration every) {
    int failures = 0;
    for (boolean first = true; !isStopping(); first = false) {
      long due = System.nanoTime() + every.toNanos();
      int status = pass(request, cluster);
      failures = status == ExitStatus.DONE ? 0 : failures + 1;
      if (first && status == ExitStatus.REFUSED) {
        return status;
      } else if (failures == MOST_FAILURES_IN_A_ROW) {
        complain("Giving up after " + failures + " failed passes in a row.");
        return ExitStatus.FAILED;
      }
      context
          .stop()
          .requested()
          .copy()
          .completeOnTimeout(null, due - System.nanoTime(), TimeUnit.NANOSECONDS)
          .join();
    }
    say("Stopped. Run it again to resume.");
    return ExitStatus.DONE;
  }

  private int pass(PassRequest request, ExtractionCluster cluster) {
    try (QueryPass pass = start(request).orElse(null)) {
      if (pass == null) {
        return ExitStatus.REFUSED;
      }
      boolean whole =
          request.goal() == PassRequest.Goal.REPLAY_QUARANTINE
              ? pass.replayQuarantine(this)
              : pass.run(cluster, cluster.readers(), this, context.stop().requested());
      return whole ? ExitStatus.DONE : ExitStatus.FAILED;
    } catch (EspelhoException e) {
      complain(FailureMessages.explain(e));
      return ExitStatus.FAILED;
    }
  }

  private int outline(PassRequest request, int linesPerTable) {
    try (QueryPass pass = start(request).orElse(null)) {
      if (pass == null) {
        return ExitStatus.REFUSED;
      }
      pass.outline().stream()
          .flatMap(lines -> lines.stream().limit(linesPerTable))
          .forEach(context.console()::say);
      context.console().say(pass.recordNote());
      return ExitStatus.DONE;
    }
  }

  /** Every pass is checked afresh, and each warning is printed once. */
  private Optional<QueryPass> start(PassRequest request) {
    Optional<QueryPass> pass =
        new QueryStartup(
                pipeline,
                StateDirLocator.of(pipeline)::claims,
                request.withTrustTarget(trustTarget),
                Instant.now(),
                findings)
            .check();
    trustTarget = false;
    Findings news = new Findings();
    findings.warnings().stream()
        .filter(warned::add)
        .forEach(warning -> news.warning(warning.what(), warning.remedy()));
    findings.problems().forEach(problem -> news.problem(problem.what(), problem.remedy()));
    FindingsPrinter.print(news, context.console());
    findings = new Findings();
    return pass;
  }

  private boolean isStopping() {
    return context.stop().requested().isDone();
  }

  @Override
  public void say(String line) {
    context.console().say(Instant.now().truncatedTo(ChronoUnit.SECONDS) + " " + line);
  }

  @Override
  public void warn(String line) {
    context.console().warn(line);
  }

  @Override
  public void complain(String line) {
    context.console().complain(line);
  }
}
