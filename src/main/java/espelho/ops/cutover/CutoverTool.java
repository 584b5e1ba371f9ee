package espelho.ops.cutover;

import espelho.commit.resume.ClaimRules;
import espelho.commit.store.TableClaim;
import espelho.config.ExtractionSettings;
import espelho.config.PipelineSettings;
import espelho.config.TableMapping;
import espelho.connector.postgres.deadletter.DeadLetterAdmin;
import espelho.model.EspelhoException;
import espelho.model.Findings;
import espelho.model.LogPositions;
import espelho.model.TableBinding;
import espelho.ops.InspectedPipeline;
import espelho.ops.ProgressListener;
import espelho.ops.catalog.SourceInspector;
import espelho.ops.verify.ComparisonSource;
import espelho.ops.verify.TableReport;
import espelho.ops.verify.Verifier;
import espelho.ops.verify.VerifyResult;
import espelho.ops.verify.VerifyTool;
import espelho.report.Outcome;
import espelho.report.Plural;
import espelho.report.Reporter;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** Carries out {@code cutover}: catches up, verifies, moves the sequences and seals the tables. */
public final class CutoverTool {
  /**
   * What a cutover needs from the type of source.
   *
   * @param catalog empty if the source has none
   * @param comparison empty if the source has no tables to compare with
   */
  public record Source(
      Function<InspectedPipeline, CatchUpCheck> catchUp,
      Optional<SourceInspector.Factory> catalog,
      Optional<ComparisonSource.Factory> comparison) {}

  /** Shows the results that are laid out as tables. */
  public interface Listener {
    void verified(VerifyResult result);

    void sequencesMoved(List<TargetSequences.Moved> moved);
  }

  private final PipelineSettings pipeline;
  private final Source source;
  private final Reporter reporter;
  private final ProgressListener progress;
  private final Listener listener;

  public CutoverTool(
      PipelineSettings pipeline,
      Source source,
      Reporter reporter,
      ProgressListener progress,
      Listener listener) {
    this.pipeline = pipeline;
    this.source = source;
    this.reporter = reporter;
    this.progress = progress;
    this.listener = listener;
  }

  /**
   * Cuts over, unless an earlier cutover has sealed the tables.
   *
   * @param skipVerify {@code --no-verify}
   * @param runUntilCaughtUp runs the pipeline, if no running job catches up by itself
   */
  public Outcome run(boolean skipVerify, Supplier<Outcome> runUntilCaughtUp) {
    Findings findings = new Findings();
    try (InspectedPipeline inspected = InspectedPipeline.open(pipeline, findings).orElse(null)) {
      if (inspected == null) {
        reporter.findings(findings);
        return Outcome.REFUSED;
      }
      CutoverSeal seal = new CutoverSeal(inspected);
      if (seal.isSet()) {
        // The cutover that sealed the tables may have been killed before it stopped the writers.
        seal.stopWriters();
        reporter.info(
            "The tables are already sealed by an earlier cutover. Nothing was changed. To cut over afresh, run cutover --undo first.");
        return Outcome.DONE;
      }
      Outcome outcome = catchUp(inspected, seal, runUntilCaughtUp);
      if (outcome != Outcome.DONE) {
        return outcome;
      }
    }
    // The target is inspected again, since the job may have added columns to it.
    return InspectedPipeline.use(pipeline, reporter, inspected -> finish(inspected, skipVerify));
  }

  /** Lifts the seal: {@code cutover --undo}. */
  public Outcome undo() {
    return InspectedPipeline.use(pipeline, reporter, this::liftSeal);
  }

  private Outcome liftSeal(InspectedPipeline inspected) {
    List<TableClaim> lifted = new CutoverSeal(inspected).lift();
    reporter.info(
        lifted.isEmpty()
            ? "No mapped table is sealed. Nothing was changed."
            : "Lifted the seal of %s on %s. The next run writes there again, over what the application has written."
                .formatted(
                    lifted.stream()
                        .map(TableClaim::owner)
                        .distinct()
                        .collect(Collectors.joining(" and ")),
                    ClaimRules.formatNames(
                        lifted.stream().map(TableClaim::target).distinct().toList())));
    return Outcome.DONE;
  }

  private Outcome catchUp(
      InspectedPipeline inspected, CutoverSeal seal, Supplier<Outcome> runUntilCaughtUp) {
    Findings findings = new Findings();
    seal.check(findings);
    CatchUpCheck catchUp = source.catchUp().apply(inspected);
    catchUp.check(findings);
    TargetSequences.find(inspected, source.catalog(), findings);
    reporter.findings(findings);
    if (findings.hasProblems()) {
      return Outcome.REFUSED;
    }
    if (catchUp.awaitRunningJob(progress)) {
      reporter.info("The running job has caught up.");
      return Outcome.DONE;
    }
    return runUntilCaughtUp.get();
  }

  private Outcome finish(InspectedPipeline inspected, boolean skipVerify) {
    long openDeadLetters = new DeadLetterAdmin(pipeline).countOpen();
    if (openDeadLetters > 0) {
      reporter.error(
          DeadLetterAdmin.describeOpen(openDeadLetters)
              + " No sequence was moved. Close them with dead-letters --replay or --dismiss-all, and run cutover again.");
      return Outcome.FAILED;
    }
    progress.report("verifying");
    CatchUpCheck catchUp = source.catchUp().apply(inspected);
    LogPositions caughtUpAt = inspected.applied();
    Outcome outcome = verify(inspected, skipVerify);
    if (outcome != Outcome.DIFFERENT && catchUp.isWrittenAfter(caughtUpAt)) {
      reporter.error(
          "The source is still being written, so no sequence was moved. Stop whatever writes to it, and run cutover again.");
      return Outcome.FAILED;
    } else if (outcome != Outcome.DONE) {
      reporter.error("No sequence was moved. Settle that, and run cutover again.");
      return outcome;
    }
    Findings findings = new Findings();
    CutoverSeal seal = new CutoverSeal(inspected);
    seal.check(findings);
    TargetSequences sequences = TargetSequences.find(inspected, source.catalog(), findings);
    findings.throwIfProblems(EspelhoException.Kind.MISCONFIGURED);
    progress.report("moving the sequences");
    // Moved before sealing, so that a cutover that is killed never leaves a seal with unmoved
    // sequences.
    sequences.move();
    boolean running = inspected.isRunning();
    progress.report("sealing the tables");
    List<TargetSequences.Moved> moved =
        seal.set(
            () -> {
              if (catchUp.isWrittenAfter(caughtUpAt)) {
                throw new EspelhoException(
                    EspelhoException.Kind.TRANSIENT, "The source is still being written.");
              }
              if (inspected.replica().filter(replica -> replica.blockedRows() > 0).isPresent()) {
                throw new EspelhoException(
                    EspelhoException.Kind.TRANSIENT,
                    "Some rows still wait for a unique value; see status.");
              }
              // Moved again: if source writes are undetectable, the job may have written higher
              // keys.
              return sequences.move();
            });
    listener.sequencesMoved(moved);
    catchUp
        .whyWritesAreUndetectable()
        .ifPresent(
            reason ->
                warn(
                    "Whether the source is still being written could not be checked, because "
                        + reason
                        + ". If anything has written to it since this cutover began, stop that and run cutover again."));
    reporter.info(
        "\nReady to cut over. "
            + (running ? "Stop the job, point" : "Point")
            + " the application at "
            + pipeline.postgres().database()
            + ". The tables are sealed: no pipeline writes to them until cutover --undo.");
    return Outcome.DONE;
  }

  private Outcome verify(InspectedPipeline inspected, boolean skipVerify) {
    if (source.comparison().isEmpty()) {
      reporter.info("A topic has no table to compare with, so the rows were not compared.");
      return Outcome.DONE;
    }
    // verify accepts a table whose window leaves rows out, so these are compared even with
    // --no-verify.
    List<TableBinding> windowed =
        inspected.tables().stream().filter(table -> isWindowed(inspected.mapping(table))).toList();
    if (skipVerify) {
      reporter.info(
          windowed.isEmpty()
              ? "The rows were not compared."
              : "Only the tables that have an execution window are compared.");
      if (windowed.isEmpty()) {
        return Outcome.DONE;
      }
    }
    VerifyResult result =
        new VerifyResult(
            Verifier.run(
                inspected,
                source.comparison().get(),
                skipVerify ? windowed : inspected.tables(),
                new Verifier.Options(false, VerifyTool.DEFAULT_LISTED),
                progress));
    listener.verified(result);
    result.tables().stream()
        .filter(table -> table.verdict() == TableReport.Verdict.SKIPPED)
        .map(TableReport::source)
        .filter(name -> windowed.stream().anyMatch(table -> table.source().equals(name)))
        .forEach(
            name ->
                warn(
                    name
                        + " cannot be compared, and may lack the rows outside its execution window."));
    if (result.outcome() == Outcome.DONE && result.outsideWindow() > 0) {
      reporter.error(
          "No run copies the "
              + Plural.count(result.outsideWindow(), "source row")
              + " outside an execution window. Widen or remove the window; or, to leave such rows behind, give the table a filter.");
      return Outcome.FAILED;
    }
    return result.outcome();
  }

  private static boolean isWindowed(TableMapping table) {
    ExtractionSettings extraction = table.extraction();
    return extraction != null && extraction.window() != null;
  }

  private void warn(String what) {
    reporter.warn("Warning: " + what);
  }
}
