package espelho.job;

import espelho.config.PipelineSettings;
import espelho.state.directory.StateDirectory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** Finds a pipeline's directory under {@code state_dir}, or under its default. */
public final class StateDirLocator {
  private static final String DEFAULT_NAME = "espelho-state";

  private StateDirLocator() {}

  /**
   * The default is beside the pipeline file. Release 0.1.0 had it in the working directory, so the
   * pipeline's state there comes first.
   */
  public static StateDirectory of(PipelineSettings pipeline) {
    if (pipeline.stateDir() != null) {
      return StateDirectory.of(pipeline.stateDir(), pipeline.name());
    }
    boolean inWorkingDirectory =
        Stream.of("marker", "checkpoints")
            .anyMatch(part -> Files.isDirectory(Path.of(DEFAULT_NAME, pipeline.name(), part)));
    return StateDirectory.of(
        Path.of(inWorkingDirectory ? "" : pipeline.folder(), DEFAULT_NAME).toString(),
        pipeline.name());
  }
}
