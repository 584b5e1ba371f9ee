package espelho.ops.cutover;

import espelho.commit.resume.ClaimRules;
import espelho.commit.store.TableClaim;
import espelho.config.ExtractionSettings;
import espelho.config.PipelineSettings;
import espelho.config.TableMapping;
import espelho.connector.postgres.deadletter.DeadLetterAdmin;
import espelho.connector.postgres.index.DroppedIndex;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.model.LogPositions;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.ops.InspectedPipeline;
import espelho.ops.ToolProgressListener;
import espelho.ops.catalog.SourceInspector;
import espelho.ops.verify.ComparisonSource;
import espelho.ops.verify.TableComparisonReport;
import espelho.ops.verify.TableVerifier;
import espelho.ops.verify.VerifyReport;
import espelho.ops.verify.VerifyTool;
import espelho.report.CommandOutcome;
import espelho.report.MessageReporter;
import espelho.report.PluralFormat;
import espelho.report.TextTable;
import java.math.BigInteger;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Carries out {@code cutover}: catches up, checks the rows and the foreign keys, moves the
 * sequences, seals the tables, and says what the application still lacks.
 */
public record CutoverTool(
    Path file,
    PipelineSettings pipeline,
    Source source,
    MessageReporter reporter,
    ToolProgressListener progress) {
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

  /**
   * Cuts over, unless an earlier cutover has sealed the tables.
   *
   * @param skipVerify {@code --no-verify}
   * @param runUntilCaughtUp runs the pipeline, if no running job catches up by itself
   */
  public CommandOutcome run(boolean skipVerify, Supplier<CommandOutcome> runUntilCaughtUp) {
    CheckFindings findings = new CheckFindings();
    try (InspectedPipeline inspected = InspectedPipeline.open(pipeline, findings).orElse(null)) {
      if (inspected == null) {
        return reporter.refuse(findings);
      }
      CutoverSeal seal = new CutoverSeal(inspected);
      if (inspected.isSealed()) {
        return recheck(inspected, seal);
      }
      CommandOutcome outcome = catchUp(inspected, seal, runUntilCaughtUp);
      if (outcome != CommandOutcome.DONE) {
        return outcome;
      }
    }
    // The target is inspected again, since the job may have added columns to it.
    return InspectedPipeline.use(pipeline, reporter, inspected -> finish(inspected, skipVerify));
  }

  /** Gives the verdict on tables that an earlier cutover has sealed. */
  private CommandOutcome recheck(InspectedPipeline inspected, CutoverSeal seal) {
    // That cutover may have been killed before it stopped the writers.
    seal.stopWriters();
    reporter.info(
        "The tables are already sealed by an earlier cutover. Nothing was changed. To cut over afresh, run cutover --undo first.");
    ForeignKeyAudit.Result foreignKeys = auditForeignKeys(inspected);
    if (foreignKeys == ForeignKeyAudit.Result.VIOLATED) {
      reporter.error("Settle that, and run cutover again.");
      return CommandOutcome.FAILED;
    }
    CatchUpCheck catchUp = source.catchUp().apply(inspected);
    Optional<String> missingRows;
    try {
      missingRows = whyRowsAreMissing(inspected, catchUp, inspected.applied());
    } catch (EspelhoException e) {
      missingRows =
          Optional.of(
              "Whether the source has been written since the seal is unknown. " + e.getMessage());
    }
    warnIfWritesAreUndetectable(catchUp);
    readiness(inspected).print(missingRows, foreignKeys, false);
    return CommandOutcome.DONE;
  }

  private static Optional<String> whyRowsAreMissing(
      InspectedPipeline inspected, CatchUpCheck catchUp, LogPositions applied) {
    if (catchUp.isWrittenAfter(applied)) {
      return Optional.of(
          "The source is still being written, or has been since the target caught up.");
    }
    return inspected
        .replica()
        .filter(replica -> replica.blockedRows() > 0)
        .map(any -> "Some rows still wait for a unique value; see status.");
  }

  private void warnIfWritesAreUndetectable(CatchUpCheck catchUp) {
    catchUp
        .whyWritesAreUndetectable()
        .map(
            "Warning: Whether the source is still being written could not be checked, because %s. If anything has written to it since the target caught up, stop that, and run cutover --undo and then cutover."
                ::formatted)
        .ifPresent(reporter::warn);
  }

  private ReadinessReport readiness(InspectedPipeline inspected) {
    return new ReadinessReport(file, inspected, source.catalog(), reporter, progress);
  }

  /** Lifts the seal: {@code cutover --undo}. */
  public CommandOutcome undo() {
    return InspectedPipeline.use(pipeline, reporter, this::liftSeal);
  }

  private CommandOutcome liftSeal(InspectedPipeline inspected) {
    List<TableClaim> lifted = new CutoverSeal(inspected).lift();
    List<String> owners = lifted.stream().map(TableClaim::owner).distinct().toList();
    List<TableName> tables = lifted.stream().map(TableClaim::target).distinct().toList();
    reporter.info(
        lifted.isEmpty()
            ? "No mapped table is sealed. Nothing was changed."
            : "Lifted the seal of %s on %s. The next run, or a job that is still running, writes there again, over what the application has written."
                .formatted(String.join(" and ", owners), ClaimRules.formatNames(tables)));
    return CommandOutcome.DONE;
  }

  private CommandOutcome catchUp(
      InspectedPipeline inspected, CutoverSeal seal, Supplier<CommandOutcome> runUntilCaughtUp) {
    CheckFindings findings = new CheckFindings();
    seal.check(findings);
    CatchUpCheck catchUp = source.catchUp().apply(inspected);
    catchUp.check(findings);
    TargetSequences.find(inspected, source.catalog(), findings);
    source.comparison().ifPresent(it -> it.check(inspected, inspected.tables(), findings));
    reporter.findings(findings);
    if (findings.hasProblems()) {
      return CommandOutcome.REFUSED;
    }
    if (catchUp.awaitRunningJob(progress, reporter)) {
      reporter.info("The running job has caught up.");
      return CommandOutcome.DONE;
    }
    return runUntilCaughtUp.get();
  }

  private CommandOutcome finish(InspectedPipeline inspected, boolean skipVerify) {
    long openDeadLetters = new DeadLetterAdmin(pipeline).countOpen();
    if (openDeadLetters > 0) {
      reporter.error(
          DeadLetterAdmin.describeOpen(openDeadLetters)
              + " No sequence was moved. Close them with dead-letters --replay or --dismiss-all, and run cutover again.");
      return CommandOutcome.FAILED;
    }
    List<DroppedIndex> dropped = inspected.droppedIndexes();
    if (!dropped.isEmpty()) {
      dropped.forEach(index -> reporter.error(index.finding().toString()));
      reporter.error(
          "No sequence was moved. Run the pipeline until its indexes are back, and run cutover again.");
      return CommandOutcome.FAILED;
    }
    progress.report("verifying");
    CatchUpCheck catchUp = source.catchUp().apply(inspected);
    LogPositions caughtUpAt = inspected.applied();
    CommandOutcome outcome = verify(inspected, skipVerify);
    if (outcome != CommandOutcome.DIFFERENT && catchUp.isWrittenAfter(caughtUpAt)) {
      reporter.error(
          "The source is still being written, so no sequence was moved. Stop whatever writes to it, and run cutover again.");
      return CommandOutcome.FAILED;
    } else if (outcome != CommandOutcome.DONE) {
      reporter.error("No sequence was moved. Settle that, and run cutover again.");
      return outcome;
    }
    ForeignKeyAudit.Result foreignKeys = auditForeignKeys(inspected);
    if (foreignKeys == ForeignKeyAudit.Result.VIOLATED) {
      reporter.error(
          "No sequence was moved, and the tables are not sealed. Settle that, and run cutover again.");
      return CommandOutcome.FAILED;
    }
    CheckFindings findings = new CheckFindings();
    CutoverSeal seal = new CutoverSeal(inspected);
    seal.check(findings);
    TargetSequences sequences = TargetSequences.find(inspected, source.catalog(), findings);
    findings.throwIfProblems(EspelhoException.Kind.MISCONFIGURED);
    progress.report("moving the sequences");
    // Moved before sealing, so that a killed cutover never leaves a seal with unmoved sequences.
    sequences.move();
    boolean running = inspected.isRunning();
    progress.report("sealing the tables");
    List<TargetSequences.Moved> moved =
        seal.set(
            () -> {
              Optional<String> missingRows = whyRowsAreMissing(inspected, catchUp, caughtUpAt);
              if (missingRows.isPresent()) {
                throw new EspelhoException(EspelhoException.Kind.TRANSIENT, missingRows.get());
              }
              // Again: if source writes are undetectable, the job may have written higher keys.
              return sequences.move();
            });
    show(moved);
    warnIfWritesAreUndetectable(catchUp);
    reporter.info("\nThe tables are sealed: no pipeline writes to them until cutover --undo.");
    readiness(inspected).print(Optional.empty(), foreignKeys, running);
    return CommandOutcome.DONE;
  }

  private ForeignKeyAudit.Result auditForeignKeys(InspectedPipeline inspected) {
    return new ForeignKeyAudit(inspected, reporter, progress).run();
  }

  private CommandOutcome verify(InspectedPipeline inspected, boolean skipVerify) {
    if (source.comparison().isEmpty()) {
      reporter.info("A topic has no table to compare with, so the rows were not compared.");
      return CommandOutcome.DONE;
    }
    // verify accepts a table whose window leaves rows out, so --no-verify still compares these.
    List<TableBinding> windowed =
        inspected.tables().stream().filter(table -> isWindowed(inspected.mapping(table))).toList();
    if (skipVerify && windowed.isEmpty()) {
      reporter.info("The rows were not compared.");
      return CommandOutcome.DONE;
    } else if (skipVerify) {
      reporter.info("Only the tables that have an execution window are compared.");
    }
    List<TableBinding> tables = skipVerify ? windowed : inspected.tables();
    TableVerifier.Options options = new TableVerifier.Options(false, VerifyTool.DEFAULT_LISTED);
    VerifyReport result =
        TableVerifier.run(inspected, source.comparison().get(), tables, options, progress);
    reporter.info("");
    result.lines(false).forEach(reporter::info);
    for (TableComparisonReport table : result.tables()) {
      if (table.verdict() == TableComparisonReport.Verdict.SKIPPED
          && isWindowed(pipeline.mapping(table.source()))) {
        reporter.warn(
            "Warning: %s cannot be compared, and may lack the rows outside its execution window."
                .formatted(table.source()));
      }
    }
    if (result.outcome() == CommandOutcome.DONE && result.outsideWindow() > 0) {
      reporter.error(
          "No run copies the %s outside an execution window. Widen or remove the window; or, to leave such rows behind, give the table a filter."
              .formatted(PluralFormat.count(result.outsideWindow(), "source row")));
      return CommandOutcome.FAILED;
    }
    return result.outcome();
  }

  private static boolean isWindowed(TableMapping table) {
    ExtractionSettings extraction = table.extraction();
    return extraction != null && extraction.window() != null;
  }

  private void show(List<TargetSequences.Moved> moved) {
    TextTable grid = new TextTable(1, "SEQUENCE", "HIGHEST KEY", "SOURCE COUNTER", "NEXT VALUE");
    for (TargetSequences.Moved one : moved) {
      grid.row(one.sequence(), cell(one.furthestKey()), cell(one.sourceCounter()), one.next());
    }
    reporter.info("");
    (moved.isEmpty() ? List.of("No sequence numbers a replicated column.") : grid.lines())
        .forEach(reporter::info);
  }

  private static Object cell(Optional<BigInteger> number) {
    return number.isPresent() ? number.get() : "-";
  }
}
