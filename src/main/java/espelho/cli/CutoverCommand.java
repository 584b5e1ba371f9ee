package espelho.cli;

import espelho.commit.ClaimRules;
import espelho.commit.TableClaim;
import espelho.config.Extraction;
import espelho.config.KafkaSettings;
import espelho.config.Pipeline;
import espelho.config.TableMapping;
import espelho.model.EspelhoException;
import espelho.model.Findings;
import espelho.model.Positions;
import espelho.model.TableBinding;
import espelho.postgres.DeadLetters;
import espelho.tools.Observer;
import espelho.tools.Subject;
import espelho.tools.cutover.CatchUp;
import espelho.tools.cutover.Seal;
import espelho.tools.cutover.Sequences;
import espelho.tools.verify.TableReport;
import espelho.tools.verify.Verification;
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
  private final Context context;

  @Mixin private ToolOptions options = new ToolOptions();

  @Option(
      names = "--no-verify",
      description = "Do not compare the rows, as when verify has just been run.")
  private boolean unverified;

  @Option(names = "--undo", description = "Lift the seal, so that the pipeline can run again.")
  private boolean undo;

  CutoverCommand(Context context) {
    this.context = context;
  }

  @Override
  public Integer call() {
    if (undo && unverified) {
      context.console().complain("--undo takes no other flag.");
      return ExitStatus.REFUSED;
    }
    Pipeline pipeline = options.read(context).orElse(null);
    if (pipeline == null) {
      return ExitStatus.REFUSED;
    }
    if (undo) {
      return withSubject(pipeline, this::undo);
    }
    Observer observer = new ToolProgress(context);
    try (Subject subject = ToolOptions.open(pipeline, context).orElse(null)) {
      if (subject == null) {
        return ExitStatus.REFUSED;
      }
      Seal seal = new Seal(subject);
      if (seal.isSet()) {
        // The cutover that sealed them may have been killed before it did this.
        seal.stopWriters();
        say(
            "The tables are already sealed by an earlier cutover. Nothing was changed. To cut over afresh, run cutover --undo first.");
        return ExitStatus.DONE;
      }
      int status = catchUp(subject, seal, observer);
      if (status != ExitStatus.DONE) {
        return status;
      }
    }
    // The target is looked at afresh for the second step, since the job may add columns to it.
    return withSubject(pipeline, subject -> finish(subject, observer));
  }

  private int undo(Subject subject) {
    List<TableClaim> lifted = new Seal(subject).lift();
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

  private int withSubject(Pipeline pipeline, ToIntFunction<Subject> step) {
    try (Subject subject = ToolOptions.open(pipeline, context).orElse(null)) {
      return subject == null ? ExitStatus.REFUSED : step.applyAsInt(subject);
    }
  }

  private int catchUp(Subject subject, Seal seal, Observer observer) {
    Findings findings = new Findings();
    seal.check(findings);
    CatchUp catchUp = new CatchUp(subject);
    catchUp.check(findings);
    Sequences.find(subject, findings);
    Report.print(findings, context.console());
    if (findings.hasProblems()) {
      return ExitStatus.REFUSED;
    }
    if (catchUp.awaitRunningJob(observer)) {
      say("The running job has caught up.");
      return ExitStatus.DONE;
    }
    return Main.execute(context, "run", "--until-caught-up", "--", options.file().toString());
  }

  private int finish(Subject subject, Observer observer) {
    long openLetters = new DeadLetters(subject.pipeline()).countOpen();
    if (openLetters > 0) {
      context
          .console()
          .complain(
              DeadLetters.lack(openLetters)
                  + " No sequence was moved. Close them with dead-letters --replay or --dismiss-all, and run cutover again.");
      return ExitStatus.FAILED;
    }
    observer.progress("verifying");
    CatchUp catchUp = new CatchUp(subject);
    Positions caughtUpAt = catchUp.applied();
    int status = verify(subject, observer);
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
    Seal seal = new Seal(subject);
    seal.check(findings);
    Sequences sequences = Sequences.find(subject, findings);
    findings.stopOnProblems(EspelhoException.Kind.MISCONFIGURED);
    observer.progress("moving the sequences");
    // They are moved first, so that a cutover that is killed never leaves a seal without them.
    sequences.move();
    boolean running = subject.isRunning();
    observer.progress("sealing the tables");
    List<Sequences.Moved> moved =
        seal.set(
            () -> {
              if (catchUp.isWrittenAfter(caughtUpAt)) {
                throw new EspelhoException(
                    EspelhoException.Kind.TRANSIENT, "The source is still being written.");
              }
              if (subject.replica().filter(replica -> replica.blockedRows() > 0).isPresent()) {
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
            + subject.pipeline().target().database()
            + ". The tables are sealed: no pipeline writes to them until cutover --undo.");
    return ExitStatus.DONE;
  }

  private int verify(Subject subject, Observer observer) {
    if (subject.pipeline().source() instanceof KafkaSettings) {
      say("A topic has no table to compare with, so the rows were not compared.");
      return ExitStatus.DONE;
    }
    // verify passes a table whose window leaves rows out, so its having been run proves nothing.
    List<TableBinding> windowed =
        subject.tables().stream().filter(table -> isWindowed(subject.mapping(table))).toList();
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
            Verification.run(
                subject,
                unverified ? windowed : subject.tables(),
                new Verification.Options(false, VerifyCommand.LISTED),
                observer));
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
                  + Report.count(report.outsideWindow(), "source row")
                  + " outside an execution window. Widen or remove the window; or, to leave such rows behind, give the table a filter.");
      return ExitStatus.FAILED;
    }
    return report.exitStatus();
  }

  private static boolean isWindowed(TableMapping table) {
    Extraction extraction = table.extraction();
    return extraction != null && extraction.windowing() != null;
  }

  private void warn(String what) {
    context.console().warn("Warning: " + what);
  }

  private void report(List<Sequences.Moved> moved) {
    Grid grid = new Grid(1, "SEQUENCE", "HIGHEST KEY", "SOURCE COUNTER", "NEXT VALUE");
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
