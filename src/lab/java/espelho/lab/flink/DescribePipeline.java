package espelho.lab.flink;

import espelho.config.PipelineSettings;
import espelho.model.CheckFindings;
import espelho.pipeline.registry.PipelineFile;
import espelho.state.directory.StateDirectory;
import java.nio.file.Path;

/** Prints a pipeline's name and savepoint directory, one per line, for {@code scripts/stop}. */
public final class DescribePipeline {
  private DescribePipeline() {}

  public static void main(String[] arguments) {
    CheckFindings findings = new CheckFindings();
    PipelineSettings pipeline = PipelineFile.read(Path.of(arguments[0]), findings).orElse(null);
    if (pipeline != null && pipeline.stateDir() == null) {
      findings.problem("state_dir is not set.", "Set it to the folder that the job uses.");
    }
    if (findings.hasProblems()) {
      findings.problems().forEach(System.err::println);
      System.exit(2);
    }
    System.out.println(pipeline.name());
    System.out.println(StateDirectory.of(pipeline.stateDir(), pipeline.name()).savepoints());
  }
}
