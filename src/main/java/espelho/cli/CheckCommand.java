package espelho.cli;

import espelho.job.StartCommandContext;
import espelho.report.CommandOutcome;
import java.time.Clock;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** The start-up checks, which {@link RunCommand} also begins with. */
@Command(name = "check", description = "Runs every start-up check, and changes nothing.")
class CheckCommand extends PipelineCommand {

  @Option(
      names = "--trust-target",
      description =
          "Accept a target that no longer looks like the one written to, as after pg_upgrade.")
  private boolean trustTarget;

  CheckCommand(CommandContext context) {
    super(context);
  }

  @Override
  CommandOutcome execute() throws Exception {
    return withPipeline(pipeline -> pipeline.source().check(pipeline, runContext()));
  }

  final StartCommandContext runContext() {
    ProgressView view = new ProgressView(console, Clock.systemUTC());
    return new StartCommandContext(
        context.host(), console, view, context.stop()::requested, trustTarget, findings);
  }
}
