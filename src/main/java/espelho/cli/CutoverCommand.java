package espelho.cli;

import espelho.model.Findings;
import espelho.ops.cutover.CutoverTool;
import espelho.ops.cutover.TargetSequences;
import espelho.ops.verify.VerifyResult;
import espelho.pipeline.Pipeline;
import espelho.report.Outcome;
import java.math.BigInteger;
import java.util.List;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "cutover",
    description = "Catches up, verifies, moves the target's sequences, and seals the tables.")
final class CutoverCommand extends PipelineCommand implements CutoverTool.Listener {

  @Option(
      names = "--no-verify",
      description = "Do not compare the rows, as when verify has just been run.")
  private boolean skipVerify;

  @Option(names = "--undo", description = "Lift the seal, so that the pipeline can run again.")
  private boolean undo;

  CutoverCommand(CommandContext context) {
    super(context);
  }

  @Override
  Outcome execute() {
    if (undo && skipVerify) {
      console.error("--undo takes no other flag.");
      return Outcome.REFUSED;
    }
    Pipeline pipeline = read(new Findings()).orElse(null);
    if (pipeline == null) {
      return Outcome.REFUSED;
    }
    CutoverTool tool =
        new CutoverTool(
            pipeline.settings(),
            pipeline.cutoverSource(),
            console,
            new ToolProgressPrinter(context),
            this);
    return undo ? tool.undo() : tool.run(skipVerify, this::runUntilCaughtUp);
  }

  private Outcome runUntilCaughtUp() {
    return ExitStatus.outcome(
        Main.execute(context, "run", "--until-caught-up", "--", file.toString()));
  }

  @Override
  public void verified(VerifyResult result) {
    console.info("");
    new VerifyReport(result).lines(false).forEach(console::info);
  }

  @Override
  public void sequencesMoved(List<TargetSequences.Moved> moved) {
    TextTable grid = new TextTable(1, "SEQUENCE", "HIGHEST KEY", "SOURCE COUNTER", "NEXT VALUE");
    moved.forEach(
        one ->
            grid.row(
                one.sequence(), cell(one.furthestKey()), cell(one.sourceCounter()), one.next()));
    console.info("");
    (moved.isEmpty() ? List.of("No sequence numbers a replicated column.") : grid.lines())
        .forEach(console::info);
  }

  private static Object cell(Optional<BigInteger> number) {
    return number.isPresent() ? number.get() : "-";
  }
}
