package espelho.state;

import espelho.commit.ClaimStore;
import espelho.commit.JobTrail;
import espelho.commit.MarkerStore;
import espelho.commit.ServerPosition;
import espelho.model.TableBinding;
import java.io.File;
import java.io.IOException;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.Path;

/** One pipeline's folder in {@code state_dir}: its marker, its checkpoints and its savepoints. */
public record StateDirectory(Path root) implements Serializable {

  private static final Pattern CHECKPOINT = Pattern.compile("chk-(\\d{1,18})");
  private static final Pattern URI_SCHEME = Pattern.compile("[A-Za-z][A-Za-z0-9+.-]+:/.*");

  /** {@code stateDir} is a Flink file system URI, or a local path. */
  public static StateDirectory of(String stateDir, String pipeline) {
    Path base =
        URI_SCHEME.matcher(stateDir).matches()
            ? new Path(stateDir)
            : Path.fromLocalFile(new File(stateDir));
    return new StateDirectory(new Path(base, pipeline));
  }

  public MarkerStore markers() {
    return new MarkerFiles(new Path(root, "marker"));
  }

  /** The claims on that server's tables, by this pipeline and by those that share its state_dir. */
  public ClaimStore claims(ServerPosition server) {
    return new ClaimFiles(root, server);
  }

  /** A folder per submission, because a cluster may give two submissions the same job id. */
  public String checkpoints(String owner) {
    return new Path(root, "checkpoints/" + owner).toString();
  }

  /** Beside that submission's checkpoints, with which it becomes obsolete. */
  public BindingsFile bindings(String owner, List<TableBinding> submitted) {
    return new BindingsFile(new Path(checkpoints(owner), "columns"), submitted);
  }

  public String savepoints() {
    return new Path(root, "savepoints").toString();
  }

  /** The newest complete snapshot that a job left, or failing that the one it started from. */
  public Optional<String> restorePoint(JobTrail job) throws IOException {
    Path folder = new Path(checkpoints(job.owner()), job.jobId());
    List<String> candidates = new ArrayList<>();
    Folders.namesIn(folder).stream()
        .map(CHECKPOINT::matcher)
        .filter(Matcher::matches)
        .sorted(
            Comparator.comparingLong((Matcher name) -> Long.parseLong(name.group(1))).reversed())
        .forEach(name -> candidates.add(new Path(folder, name.group()).toString()));
    Stream.of(job.stopSavepoint(), job.restoredFrom())
        .filter(Objects::nonNull)
        .forEach(candidates::add);
    for (String candidate : candidates) {
      if (isComplete(candidate)) {
        return Optional.of(candidate);
      }
    }
    return Optional.empty();
  }

  public static boolean isCheckpoint(String snapshot) {
    return CHECKPOINT.matcher(new Path(snapshot).getName()).matches();
  }

  /** Whether a checkpoint or savepoint is there, named by its folder or its metadata file. */
  public static boolean isComplete(String snapshot) throws IOException {
    Path path = new Path(snapshot);
    Path metadata = path.getName().equals("_metadata") ? path : new Path(path, "_metadata");
    return metadata.getFileSystem().exists(metadata);
  }

  /** Proves that files can be made here, and leaves none behind. */
  public void probe() throws IOException {
    FileSystem files = root.getFileSystem();
    Path existing = root;
    while (!files.exists(existing) && existing.getParent() != null && !files.isDistributedFS()) {
      existing = existing.getParent();
    }
    Path probe = new Path(existing, ".probe-" + UUID.randomUUID());
    files.create(probe, FileSystem.WriteMode.NO_OVERWRITE).close();
    files.delete(probe, false);
  }
}
