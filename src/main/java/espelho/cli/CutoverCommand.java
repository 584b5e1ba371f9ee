package espelho.cli;

import espelho.commit.resume.ClaimRules;
import espelho.commit.store.TableClaim;
import espelho.config.ExtractionSettings;
import espelho.config.KafkaSourceSettings;
import espelho.config.PipelineSettings;
import espelho.config.TableMapping;
import espelho.connector.postgres.deadletter.DeadLetterAdmin;
import espelho.model.EspelhoException;
import espelho.model.Findings;
import espelho.model.LogPositions;
import espelho.model.TableBinding;
import espelho.ops.InspectedPipeline;
import espelho.ops.ProgressListener;
import espelho.ops.cutover.CatchUpCheck;
import espelho.ops.cutover.CutoverSeal;
import espelho.ops.cutover.TargetSequences;
import espelho.ops.verify.TableReport;
import espelho.ops.verify.Verifier;
import java.math.BigInteger;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.function.ToIntFunction;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "cutover",
    description = "Catches up, verifies, moves the target's sequences, and seals the tables.")
final class CutoverCommand implements Callable<Integer> {
  private final CommandContext context;

  @Mixin private ToolOptions options = new ToolOptions();

  @Option(
      names = "--no-verify",
      description = "Do not compare the rows, as when verify has just been run.")
  private boolean unverified;

  @Option(names = "--undo", description = "Lift the seal, so that the pipeline can run again.")
  private boolean undo;

  CutoverCommand(CommandContext context) {
    this.context = context;
  }

  @Override
  public Integer call() {
    if (undo && unverified) {
      context.console().complain("--undo takes no other flag.");
      return ExitStatus.REFUSED;
    }
    PipelineSettings pipeline = options.read(context).orElse(null);
    if (pipeline == null) {
      return ExitStatus.REFUSED;
    }
    if (undo) {
      return withSubject(pipeline, this::undo);
    }
    ProgressListener listener = new ToolProgressPrinter(context);
    try (InspectedPipeline inspected = ToolOptions.open(pipeline, context).orElse(null)) {
      if (inspected == null) {
        return ExitStatus.REFUSED;
      }
      CutoverSeal seal = new CutoverSeal(inspected);
      if (seal.isSet()) {
        // The cutover that sealed them may have been killed before it did this.
        seal.stopWriters();
        say(
            "The tables are already sealed by an earlier cutover. Nothing was changed. To cut over afresh, run cutover --undo first.");
        return ExitStatus.DONE;
      }
      int status = catchUp(inspected, seal, listener);
      if (status != ExitStatus.DONE) {
        return status;
      }
    }
    // The target is looked at afresh for the second step, since the job may add columns to it.
    return withSubject(pipeline, inspected -> finish(inspected, listener));
  }

  private int undo(InspectedPipeline inspected) {
    List<TableClaim> lifted = new CutoverSeal(inspected).lift();
    say(
        lifted.isEmpty()
            ? "No mapped table is sealed. Nothing was changed."
            : "Lifted the seal of %s on %s. The next run writes there again, over what the application has written."
                .formatted(
                    lifted.stream()
                        .map(TableClaim::owner)
                        .distinct()
                        .collect(Collectors.joining(" and ")),
                    ClaimRules.names(lifted.stream().map(TableClaim::target).distinct().toList())));
    return ExitStatus.DONE;
  }

  private int withSubject(PipelineSettings pipeline, ToIntFunction<InspectedPipeline> step) {
    try (InspectedPipeline inspected = ToolOptions.open(pipeline, context).orElse(null)) {
      return inspected == null ? ExitStatus.REFUSED : step.applyAsInt(inspected);
    }
  }

  private int catchUp(InspectedPipeline inspected, CutoverSeal seal, ProgressListener listener) {
    Findings findings = new Findings();
    seal.check(findings);
    CatchUpCheck catchUp = new CatchUpCheck(inspected);
    catchUp.check(findings);
    TargetSequences.find(inspected, InitCommand.catalog(inspected.pipeline().source()), findings);
    FindingsPrinter.print(findings, context.console());
    if (findings.hasProblems()) {
      return ExitStatus.REFUSED;
    }
    if (catchUp.awaitRunningJob(listener)) {
      say("The running job has caught up.");
      return ExitStatus.DONE;
    }
    return Main.execute(context, "run", "--until-caught-up", "--", options.file().toString());
  }

  private int finish(InspectedPipeline inspected, ProgressListener listener) {
    long openLetters = new DeadLetterAdmin(inspected.pipeline()).countOpen();
    if (openLetters > 0) {
      context
          .console()
          .complain(
              DeadLetterAdmin.lack(openLetters)
                  + " No sequence was moved. Close them with dead-letters --replay or --dismiss-all, and run cutover again.");
      return ExitStatus.FAILED;
    }
    listener.progress("verifying");
    CatchUpCheck catchUp = new CatchUpCheck(inspected);
    LogPositions caughtUpAt = catchUp.applied();
    int status = verify(inspected, listener);
    if (status != ExitStatus.DIFFERENT && catchUp.isWrittenAfter(caughtUpAt)) {
      context
          .console()
          .complain(
              "The source is still being written, so no sequence was moved. Stop whatever writes to it, and run cutover again.");
      return ExitStatus.FAILED;
    } else if (status != ExitStatus.DONE) {
      context.console().complain("No sequence was moved. Settle that, and run cutover again.");
      return status;
    }
    Findings findings = new Findings();
    CutoverSeal seal = new CutoverSeal(inspected);
    seal.check(findings);
    TargetSequences sequences =
        TargetSequences.find(
            inspected, InitCommand.catalog(inspected.pipeline().source()), findings);
    findings.stopOnProblems(EspelhoException.Kind.MISCONFIGURED);
    listener.progress("moving the sequences");
    // They are moved first, so that a cutover that is killed never leaves a seal without them.
    sequences.move();
    boolean running = inspected.isRunning();
    listener.progress("sealing the tables");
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
              // Where the source's writes cannot be seen, the job may have brought higher keys
              // meanwhile.
              return sequences.move();
            });
    report(moved);
    catchUp
        .blindness()
        .ifPresent(
            reason ->
                warn(
                    "Whether the source is still being written could not be checked, because "
                        + reason
                        + ". If anything has written to it since this cutover began, stop that and run cutover again."));
    say(
        "\nReady to cut over. "
            + (running ? "Stop the job, point" : "Point")
            + " the application at "
            + inspected.pipeline().target().database()
            + ". The tables are sealed: no pipeline writes to them until cutover --undo.");
    return ExitStatus.DONE;
  }

  private int verify(InspectedPipeline inspected, ProgressListener listener) {
    if (inspected.pipeline().source() instanceof KafkaSourceSettings) {
      say("A topic has no table to compare with, so the rows were not compared.");
      return ExitStatus.DONE;
    }
    // verify passes a table whose window leaves rows out, so its having been run proves nothing.
    List<TableBinding> windowed =
        inspected.tables().stream().filter(table -> isWindowed(inspected.mapping(table))).toList();
    if (unverified) {
      say(
          windowed.isEmpty()
              ? "The rows were not compared."
              : "Only the tables that have an execution window are compared.");
      if (windowed.isEmpty()) {
        return ExitStatus.DONE;
      }
    }
    VerifyReport report =
        new VerifyReport(
            Verifier.run(
                inspected,
                VerifyCommand::open,
                unverified ? windowed : inspected.tables(),
                new Verifier.Options(false, VerifyCommand.LISTED),
                listener));
    say("");
    report.lines(false).forEach(this::say);
    report.tables().stream()
        .filter(table -> table.verdict() == TableReport.Verdict.SKIPPED)
        .map(TableReport::source)
        .filter(name -> windowed.stream().anyMatch(table -> table.source().equals(name)))
        .forEach(
            name ->
                warn(
                    name
                        + " cannot be compared, and may lack the rows outside its execution window."));
    if (report.exitStatus() == ExitStatus.DONE && report.outsideWindow() > 0) {
      context
          .console()
          .complain(
              "No run copies the "
                  + FindingsPrinter.count(report.outsideWindow(), "source row")
                  + " outside an execution window. Widen or remove the window; or, to leave such rows behind, give the table a filter.");
      return ExitStatus.FAILED;
    }
    return report.exitStatus();
  }

  private static boolean isWindowed(TableMapping table) {
    ExtractionSettings extraction = table.extraction();
    return extraction != null && extraction.windowing() != null;
  }

  private void warn(String what) {
    context.console().warn("Warning: " + what);
  }

  private void report(List<TargetSequences.Moved> moved) {
    TextTable grid = new TextTable(1, "SEQUENCE", "HIGHEST KEY", "SOURCE COUNTER", "NEXT VALUE");
    moved.forEach(
        one ->
            grid.row(
                one.sequence(), cell(one.furthestKey()), cell(one.sourceCounter()), one.next()));
    say("");
    (moved.isEmpty() ? List.of("No sequence numbers a replicated column.") : grid.lines())
        .forEach(this::say);
  }

  private static Object cell(Optional<BigInteger> number) {
    return number.isPresent() ? number.get() : "-";
  }

  private void say(String line) {
    context.console().say(line);
  }
}
