package espelho.cli;

import espelho.job.RunContext;
import espelho.pipeline.Pipeline;
import espelho.report.Outcome;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "run",
    description = "Checks, then replicates until stopped; a query source makes one pass.")
final class RunCommand extends StartCommand {

  @Mixin private QueryOptions queryOptions = new QueryOptions();

  @Option(
      names = "--until-caught-up",
      description = "End once the target holds all that the source had at the start.")
  private boolean untilCaughtUp;

  RunCommand(CommandContext context) {
    super(context);
  }

  @Override
  Outcome execute(Pipeline pipeline, RunContext run) throws Exception {
    Optional<String> problem =
        queryOptions.problem(!pipeline.settings().source().hasChangeLog(), untilCaughtUp);
    if (problem.isPresent()) {
      console.error(problem.get());
      return Outcome.REFUSED;
    }
    return pipeline.source().run(pipeline, run, queryOptions.toRunOptions(untilCaughtUp));
  }
}
