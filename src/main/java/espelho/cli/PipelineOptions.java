package espelho.cli;

import espelho.config.Pipeline;
import espelho.config.PipelineFile;
import espelho.job.Launch;
import espelho.job.Startup;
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
  Optional<Pipeline> read(Context context, Findings findings) {
    Optional<Pipeline> pipeline = PipelineFile.read(file, findings);
    if (pipeline.isEmpty()) {
      Report.print(findings, context.console());
    }
    return pipeline;
  }

  /** Runs every check and prints what they found. Empty if the pipeline may not start. */
  Optional<Launch> check(Context context, Pipeline pipeline, Findings findings) {
    Optional<Launch> launch = new Startup(pipeline, context.host(), trustTarget, findings).check();
    Report.print(findings, context.console());
    return launch;
  }
}
