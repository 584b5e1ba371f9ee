package espelho.cli;

import espelho.config.PipelineSettings;
import espelho.config.yaml.PipelineFile;
import espelho.job.StateDirLocator;
import espelho.model.EspelhoException;
import espelho.model.Findings;
import espelho.ops.InspectedPipeline;
import java.nio.file.Path;
import java.util.Optional;
import picocli.CommandLine.Parameters;

/** The file that each of the operator's tools takes, and the checks that they begin with. */
final class ToolOptions {
  @Parameters(paramLabel = "FILE", description = "The pipeline file.")
  private Path file = Path.of("");

  Path file() {
    return file;
  }

  /**
   * Prints the file's problems, if it has any. Its warnings are for {@code check} and {@code run}
   * to give.
   */
  Optional<PipelineSettings> read(CommandContext context) {
    Findings findings = new Findings();
    return orProblems(PipelineFile.read(file, findings), findings, context);
  }

  /** Prints the target's problems, if it has any. */
  static Optional<InspectedPipeline> open(PipelineSettings pipeline, CommandContext context) {
    Findings findings = new Findings();
    return orProblems(open(pipeline, findings), findings, context);
  }

  static Optional<InspectedPipeline> open(PipelineSettings pipeline, Findings findings) {
    try {
      return InspectedPipeline.open(pipeline, StateDirLocator.of(pipeline), findings);
    } catch (EspelhoException e) {
      findings.problem(e);
      return Optional.empty();
    }
  }

  private static <T> Optional<T> orProblems(
      Optional<T> result, Findings findings, CommandContext context) {
    if (result.isEmpty()) {
      FindingsPrinter.print(findings, context.console());
    }
    return result;
  }
}
