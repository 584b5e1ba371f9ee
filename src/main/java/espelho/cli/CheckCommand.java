package espelho.cli;

import espelho.config.PipelineSettings;
import espelho.config.QuerySourceSettings;
import espelho.job.CheckedPipeline;
import espelho.model.Findings;
import java.util.Optional;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(name = "check", description = "Runs every start-up check, and changes nothing.")
final class CheckCommand implements Callable<Integer> {

  private final CommandContext context;

  @Mixin private PipelineOptions options = new PipelineOptions();

  CheckCommand(CommandContext context) {
    this.context = context;
  }

  @Override
  public Integer call() {
    Findings findings = new Findings();
    PipelineSettings pipeline = options.read(context, findings).orElse(null);
    if (pipeline == null) {
      return ExitStatus.REFUSED;
    }
    if (pipeline.source() instanceof QuerySourceSettings) {
      return new QuerySourceCommands(context, pipeline, options.trustTarget(), findings).check();
    }
    Optional<CheckedPipeline> launch = options.check(context, pipeline, findings);
    launch.ifPresent(
        ready ->
            context
                .console()
                .say(
                    "Pipeline "
                        + ready.pipeline().name()
                        + " is ready. Running it "
                        + StartPlanPrinter.of(ready)
                        + "."));
    launch.flatMap(CheckedPipeline::commitRecord).ifPresent(context.console()::say);
    return launch.isPresent() ? ExitStatus.DONE : ExitStatus.REFUSED;
  }
}
