package espelho.cli;

import espelho.config.PipelineSettings;
import espelho.job.StateDirLocator;
import espelho.model.CheckFindings;
import espelho.pipeline.ResolvedPipeline;
import espelho.pipeline.registry.PipelineFile;
import espelho.pipeline.registry.PipelineTypes;
import espelho.report.CommandOutcome;
import java.nio.file.Path;
import java.util.Optional;
import java.util.concurrent.Callable;
import picocli.CommandLine.Parameters;

/** A command that takes a pipeline file. */
abstract class PipelineCommand implements Callable<Integer> {
  final CommandContext context;
  final Console console;

  /** The pipeline file's warnings, once it has been read. */
  CheckFindings findings = new CheckFindings();

  @Parameters(paramLabel = "FILE", description = "The pipeline file.")
  Path file = Path.of("");

  PipelineCommand(CommandContext context) {
    this.context = context;
    console = context.console();
  }

  interface Step {
    CommandOutcome run(ResolvedPipeline pipeline) throws Exception;
  }

  abstract CommandOutcome execute() throws Exception;

  @Override
  public final Integer call() throws Exception {
    return execute().exitStatus;
  }

  /** Reads the file and runs the step on its pipeline, or prints why it cannot. */
  final CommandOutcome withPipeline(Step step) throws Exception {
    Optional<PipelineSettings> settings = PipelineFile.read(file, findings);
    if (settings.isEmpty()) {
      return console.refuse(findings);
    }
    StateDirLocator.loadFileSystem(settings.get(), context.host(), findings);
    return findings.hasProblems()
        ? console.refuse(findings)
        : step.run(PipelineTypes.resolve(settings.get()));
  }
}
