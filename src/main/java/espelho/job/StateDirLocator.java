package espelho.job;

import espelho.config.PipelineSettings;
import espelho.flink.host.FlinkHost;
import espelho.model.CheckFindings;
import espelho.state.directory.StateDirectory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.apache.flink.configuration.IllegalConfigurationException;
import org.apache.flink.core.fs.UnsupportedFileSystemSchemeException;

/** Finds a pipeline's directory under {@code state_dir}, or under its default. */
public final class StateDirLocator {
  private static final String DEFAULT_NAME = "espelho-state";

  private StateDirLocator() {}

  /** Sets up the file system of a {@code state_dir} that is not local, or says why it cannot. */
  public static void loadFileSystem(
      PipelineSettings pipeline, FlinkHost host, CheckFindings findings) {
    StateDirectory directory = of(pipeline);
    if (directory.isLocal()) {
      return;
    }
    String unusable = "state_dir " + directory.root() + " cannot be used: ";
    try {
      host.loadFileSystems();
      directory.checkReadable();
    } catch (UnsupportedFileSystemSchemeException e) {
      findings.problem(
          unusable
              + "no file system is installed for "
              + directory.root().toUri().getScheme()
              + "://.",
          "Put Flink's plugin for it, such as flink-s3-fs-presto, in a folder of its own under extra-jars or, on a cluster, under Flink's plugins.");
    } catch (IOException | IllegalConfigurationException e) {
      // Each store's client words an outage differently, so any failure may be one.
      findings.problem(
          unusable + e.getMessage(),
          "Check its name, the credentials, and the file system's settings in Flink's config.yaml.",
          e instanceof IOException);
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
