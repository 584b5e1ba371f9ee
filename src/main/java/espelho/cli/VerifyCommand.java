package espelho.cli;

import espelho.ops.verify.TableVerifier;
import espelho.ops.verify.VerifyTool;
import espelho.report.CommandOutcome;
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
  CommandOutcome execute() throws Exception {
    if (limit < 0 || limit > MOST_LISTED) {
      return console.refuse("--limit takes a number from 0 to " + MOST_LISTED + ".");
    }
    TableVerifier.Options options = new TableVerifier.Options(repair, limit);
    VerifyTool tool = new VerifyTool(console, new ToolProgressPrinter(context), options, json);
    return withPipeline(pipeline -> tool.run(pipeline.settings(), pipeline.comparison(), names));
  }
}
