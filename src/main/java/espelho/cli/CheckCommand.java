package espelho.cli;

import espelho.config.Pipeline;
import espelho.config.QuerySettings;
import espelho.job.Launch;
import espelho.model.Findings;
import java.util.Optional;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(name = "check", description = "Runs every start-up check, and changes nothing.")
final class CheckCommand implements Callable<Integer> {

  private final Context context;

  @Mixin private PipelineOptions options = new PipelineOptions();

  CheckCommand(Context context) {
    this.context = context;
  }

  @Override
  public Integer call() {
    Findings findings = new Findings();
    Pipeline pipeline = options.read(context, findings).orElse(null);
    if (pipeline == null) {
      return ExitStatus.REFUSED;
    }
    if (pipeline.source() instanceof QuerySettings) {
      return new QueryPasses(context, pipeline, options.trustTarget(), findings).check();
    }
    Optional<Launch> launch = options.check(context, pipeline, findings);
    launch.ifPresent(
        ready ->
            context
                .console()
                .say(
                    "Pipeline "
                        + ready.pipeline().name()
                        + " is ready. Running it "
                        + Outlook.of(ready)
                        + "."));
    launch.flatMap(Launch::commitRecord).ifPresent(context.console()::say);
    return launch.isPresent() ? ExitStatus.DONE : ExitStatus.REFUSED;
  }
}
