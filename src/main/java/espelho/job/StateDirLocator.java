package espelho.job;

import espelho.config.PipelineSettings;
import espelho.flink.host.FlinkHost;
import espelho.model.CheckFindings;
import espelho.state.directory.StateDirectory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.apache.flink.configuration.IllegalConfigurationException;

/** Finds a pipeline's directory under {@code state_dir}, or under its default. */
public final class StateDirLocator {
  private static final String DEFAULT_NAME = "espelho-state";

  private StateDirLocator() {}

  /** Reports a missing {@code state_dir} unless the job is embedded, where it has a default. */
  public static void requireOnCluster(
      PipelineSettings pipeline, FlinkHost host, CheckFindings findings) {
    if (pipeline.stateDir() == null && !host.isEmbedded()) {
      findings.problem(
          "state_dir is not set, and a cluster has no default for it.",
          "Set it to durable storage that the client and every Flink process can reach.");
    }
  }

  /**
   * Loads the file systems that a remote {@code state_dir} needs. It does not contact the store.
   */
  public static void loadFileSystem(
      PipelineSettings pipeline, FlinkHost host, CheckFindings findings) {
    if (of(pipeline).isLocal()) {
      return;
    }
    try {
      host.loadFileSystems();
    } catch (IllegalConfigurationException e) {
      findings.problem(
          "Flink's configuration, which state_dir needs, cannot be read: " + e.getMessage(),
          "Correct FLINK_CONF_DIR, or the config.yaml in it.");
    } catch (RuntimeException e) {
      findings.problem(
          "The file systems cannot be loaded: " + FailureMessages.inOneLine(e),
          "Each folder in extra-jars must hold a Flink plugin's jar. Remove any other.");
    }
  }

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
