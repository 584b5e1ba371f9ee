package espelho.cli;

import espelho.model.Findings;
import espelho.ops.verify.Verifier;
import espelho.ops.verify.VerifyResult;
import espelho.ops.verify.VerifyTool;
import espelho.pipeline.Pipeline;
import espelho.report.Outcome;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "verify", description = "Compares every row of the source with the target's.")
final class VerifyCommand extends PipelineCommand {

  private static final int MOST_LISTED = 10_000;

  @Option(
      names = "--table",
      paramLabel = "T",
      description = "Only this table, by its source's or its target's name. May be repeated.")
  private List<String> names = new ArrayList<>();

  @Option(names = "--repair", description = "Mend the rows that differ. The job may keep running.")
  private boolean repair;

  @Option(
      names = "--limit",
      paramLabel = "N",
      description = "How many differences to list for each table (default 20). All are counted.")
  private int limit = VerifyTool.DEFAULT_LISTED;

  @Option(names = "--json", description = "Print the result as JSON.")
  private boolean json;

  VerifyCommand(CommandContext context) {
    super(context);
  }

  @Override
  Outcome execute() {
    if (limit < 0 || limit > MOST_LISTED) {
      console.error("--limit takes a number from 0 to " + MOST_LISTED + ".");
      return Outcome.REFUSED;
    }
    Pipeline pipeline = read(new Findings()).orElse(null);
    if (pipeline == null) {
      return Outcome.REFUSED;
    }
    return new VerifyTool(console, new ToolProgressPrinter(context), this::print)
        .run(
            pipeline.settings(), pipeline.comparison(), names, new Verifier.Options(repair, limit));
  }

  private void print(VerifyResult result) {
    VerifyReport report = new VerifyReport(result);
    (json ? List.of(report.json()) : report.lines(repair)).forEach(console::info);
  }
}
