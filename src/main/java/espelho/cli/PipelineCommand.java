package espelho.cli;

import espelho.config.PipelineSettings;
import espelho.model.Findings;
import espelho.pipeline.Pipeline;
import espelho.pipeline.registry.PipelineFile;
import espelho.pipeline.registry.PipelineTypes;
import espelho.report.Outcome;
import java.nio.file.Path;
import java.util.Optional;
import java.util.concurrent.Callable;
import picocli.CommandLine.Parameters;

/** A command that takes a pipeline file. */
abstract class PipelineCommand implements Callable<Integer> {
  final CommandContext context;
  final Console console;

  @Parameters(paramLabel = "FILE", description = "The pipeline file.")
  Path file = Path.of("");

  PipelineCommand(CommandContext context) {
    this.context = context;
    console = context.console();
  }

  abstract Outcome execute() throws Exception;

  @Override
  public final Integer call() throws Exception {
    return ExitStatus.of(execute());
  }

  /** Reads the file, or prints why it cannot. Otherwise its warnings are left in the findings. */
  final Optional<Pipeline> read(Findings findings) {
    Optional<PipelineSettings> settings = PipelineFile.read(file, findings);
    if (settings.isEmpty()) {
      console.findings(findings);
    }
    return settings.map(PipelineTypes::resolve);
  }
}
