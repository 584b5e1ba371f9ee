package espelho.pipeline.registry;

import espelho.config.PipelineSettings;
import espelho.config.yaml.PipelineFileEditor;
import espelho.model.CheckFindings;
import java.nio.file.Path;
import java.util.Optional;

/** Reads pipeline files with every registered type of source and target. */
public final class PipelineFile {

  private PipelineFile() {}

  /** Empty if the file has problems. They all go to the findings, each with its line. */
  public static Optional<PipelineSettings> read(Path file, CheckFindings findings) {
    return PipelineTypes.parser().read(file, findings);
  }

  /** Opens a file that may have no {@code tables} yet. Empty if it has any other problem. */
  public static Optional<PipelineFileEditor> edit(Path file, CheckFindings findings) {
    return PipelineFileEditor.read(PipelineTypes.parser(), file, findings);
  }
}
