package espelho.job;

import espelho.commit.store.Marker;
import espelho.config.PipelineSettings;
import espelho.flink.host.FlinkHost;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException;
import espelho.state.directory.RestorePointFinder;
import espelho.state.directory.RestorePointLabel;
import espelho.state.directory.StateDirectory;
import java.io.IOException;
import java.util.Optional;
import org.apache.flink.util.function.SupplierWithException;
import org.jspecify.annotations.Nullable;

/** Reads {@code state_dir} for the start-up checks, and reports any failure as a problem. */
final class StateDirCheck {
  private final StateDirectory directory;
  private final CheckFindings findings;
  private @Nullable Marker marker;
  private String location = "";
  private boolean usable = true;

  /** Reads the marker. It is a problem if it is gone and checkpoints or savepoints remain. */
  StateDirCheck(PipelineSettings pipeline, FlinkHost host, CheckFindings findings) {
    this.findings = findings;
    StateDirLocator.requireOnCluster(pipeline, host, findings);
    directory = StateDirLocator.of(pipeline);
    usable = attempt(() -> read(pipeline.suffix())).isPresent();
  }

  StateDirectory directory() {
    return directory;
  }

  @Nullable Marker marker() {
    return marker;
  }

  String location() {
    return location;
  }

  /** Runs the work and reports its failure. Empty if it fails, or if the directory is unusable. */
  <T> Optional<T> attempt(SupplierWithException<T, IOException> work) {
    try {
      return usable ? Optional.of(work.get()) : Optional.empty();
    } catch (IOException e) {
      findings.problem(
          "state_dir " + directory.root() + " cannot be used: " + e.getMessage() + ".",
          "Name a folder that the client and every Flink process can read and write."
              + (directory.isLocal()
                  ? ""
                  : " Check the credentials, and the file system's settings in Flink's config.yaml."),
          directory.isOutage(e));
    } catch (EspelhoException e) {
      findings.problem(e);
    }
    return Optional.empty();
  }

  private boolean read(String suffix) throws IOException {
    directory.checkWritable();
    location = directory.location();
    marker = directory.markers().read().orElse(null);
    if (marker == null) {
      // Without its marker the pipeline would look new, and its tables would be emptied.
      Optional<String> restorePoint =
          new RestorePointFinder(directory)
              .all().stream().filter(path -> mayBeOf(suffix, path)).findFirst();
      if (restorePoint.isPresent()) {
        findings.problem(
            "The marker in %s is gone, although %s remains, so nothing says what the target holds."
                .formatted(directory.root(), restorePoint.get()),
            "Put the marker's folder back. To load the tables again, change group_id_suffix, or delete the checkpoints and savepoints there.");
      }
    }
    return true;
  }

  private static boolean mayBeOf(String suffix, String restorePoint) {
    try {
      return RestorePointLabel.read(restorePoint)
          .filter(it -> it.suffix().equals(suffix))
          .isPresent();
    } catch (IOException unreadable) {
      return true;
    }
  }
}
