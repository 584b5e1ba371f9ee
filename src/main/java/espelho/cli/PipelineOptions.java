package espelho.cli;

import espelho.config.PipelineSettings;
import espelho.config.yaml.PipelineFile;
import espelho.job.CheckedPipeline;
import espelho.job.StartupChecks;
import espelho.model.Findings;
import java.nio.file.Path;
import java.util.Optional;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The arguments that {@code check} and {@code run} share, and the checks that both begin with. */
final class PipelineOptions {

  @Parameters(paramLabel = "FILE", description = "The pipeline file.")
  private Path file = Path.of("");

  @Option(
      names = "--trust-target",
      description =
          "Accept a target that no longer looks like the one written to, as after pg_upgrade.")
  private boolean trustTarget;

  boolean trustTarget() {
    return trustTarget;
  }

  /** Reads the file, and prints why if it cannot. Its warnings stay in the findings. */
  Optional<PipelineSettings> read(CommandContext context, Findings findings) {
    Optional<PipelineSettings> pipeline = PipelineFile.read(file, findings);
    if (pipeline.isEmpty()) {
      FindingsPrinter.print(findings, context.console());
    }
    return pipeline;
  }

  /** Runs every check and prints what they found. Empty if the pipeline may not start. */
  Optional<CheckedPipeline> check(
      CommandContext context, PipelineSettings pipeline, Findings findings) {
    Optional<CheckedPipeline> launch =
        new StartupChecks(pipeline, context.host(), trustTarget, findings).check();
    FindingsPrinter.print(findings, context.console());
    return launch;
  }
}
