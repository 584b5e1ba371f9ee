package espelho.cli;

import espelho.job.RunContext;
import espelho.pipeline.Pipeline;
import espelho.report.Outcome;
import picocli.CommandLine.Command;

@Command(name = "check", description = "Runs every start-up check, and changes nothing.")
final class CheckCommand extends StartCommand {

  CheckCommand(CommandContext context) {
    super(context);
  }

  @Override
  Outcome execute(Pipeline pipeline, RunContext run) {
    return pipeline.source().check(pipeline, run);
  }
}
