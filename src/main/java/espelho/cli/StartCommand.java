package espelho.cli;

import espelho.job.RunContext;
import espelho.model.Findings;
import espelho.pipeline.Pipeline;
import espelho.report.Outcome;
import java.time.Clock;
import picocli.CommandLine.Option;

/** What {@code check} and {@code run} share: both begin with the start-up checks. */
abstract class StartCommand extends PipelineCommand {
  @Option(
      names = "--trust-target",
      description =
          "Accept a target that no longer looks like the one written to, as after pg_upgrade.")
  private boolean trustTarget;

  StartCommand(CommandContext context) {
    super(context);
  }

  abstract Outcome execute(Pipeline pipeline, RunContext run) throws Exception;

  @Override
  final Outcome execute() throws Exception {
    Findings findings = new Findings();
    Pipeline pipeline = read(findings).orElse(null);
    if (pipeline == null) {
      return Outcome.REFUSED;
    }
    ProgressView view = new ProgressView(console, Clock.systemUTC());
    return execute(
        pipeline,
        new RunContext(
            context.host(), console, view, context.stop()::requested, trustTarget, findings));
  }
}
