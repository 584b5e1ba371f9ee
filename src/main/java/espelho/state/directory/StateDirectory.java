package espelho.state.directory;

import espelho.commit.store.ClaimStore;
import espelho.commit.store.MarkerStore;
import espelho.commit.store.ServerPosition;
import espelho.commit.store.SnapshotLocations;
import espelho.commit.store.StateStore;
import espelho.commit.store.TableBaseline;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.state.json.JsonFields;
import java.io.File;
import java.io.IOException;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.flink.core.fs.FileStatus;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.Path;
import org.jspecify.annotations.Nullable;

/** One pipeline's folder in {@code state_dir}: its marker, claims, checkpoints and savepoints. */
public record StateDirectory(Path root) implements StateStore, Serializable {

  private static final int REFUSAL_VERSION = 1;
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

  /** The canonical location, the same from any working directory and through symbolic links. */
  public String location() throws IOException {
    return "file".equals(root.toUri().getScheme())
        ? new File(root.getPath()).getCanonicalPath()
        : root.toString();
  }

  @Override
  public MarkerStore markers() {
    return new MarkerFiles(new Path(root, "marker"));
  }

  @Override
  public ClaimStore claims(ServerPosition server) {
    return new ClaimFiles(root, server);
  }

  @Override
  public Optional<String> refusal(String name) {
    return refusals(name).read(json -> JsonFields.text(json, "reason"));
  }

  @Override
  public void rememberRefusal(String name, String reason) {
    refusals(name).replace(JsonFields.newDocument(REFUSAL_VERSION).put("reason", reason));
  }

  @Override
  public Map<TableName, TableBaseline.Verification> verifications() {
    return new VerificationFiles(root).read();
  }

  @Override
  public void addVerifications(Map<TableName, TableBaseline.Verification> clean) {
    new VerificationFiles(root).add(clean);
  }

  /** A folder per submission, because a cluster may give two submissions the same job id. */
  public String checkpoints(String owner) {
    return new Path(root, "checkpoints/" + owner).toString();
  }

  /** Kept with that submission's checkpoints, and obsolete when they are. */
  public BindingsFile bindings(String owner, List<TableBinding> submitted) {
    return new BindingsFile(new Path(checkpoints(owner), "columns"), submitted);
  }

  public String savepoints() {
    return new Path(root, "savepoints").toString();
  }

  /** The newest complete snapshot that a job left, or else the one that it started from. */
  public Optional<String> restorePoint(SnapshotLocations job) throws IOException {
    Path folder = new Path(checkpoints(job.owner()), job.jobId());
    for (String candidate : restoreCandidates(folder, job)) {
      if (isComplete(candidate)) {
        return Optional.of(candidate);
      }
    }
    return Optional.empty();
  }

  /** The checkpoints in a job's folder, newest first, and then the job's other snapshots. */
  static List<String> restoreCandidates(@Nullable Path folder, SnapshotLocations job)
      throws IOException {
    List<String> names = folder == null ? List.of() : namesIn(folder);
    return Stream.concat(
            names.stream()
                .map(CHECKPOINT::matcher)
                .filter(Matcher::matches)
                .sorted(
                    Comparator.comparingLong((Matcher name) -> Long.parseLong(name.group(1)))
                        .reversed())
                .map(name -> new Path(folder, name.group()).toString()),
            Stream.of(job.stopSavepoint(), job.restoredFrom()).filter(Objects::nonNull))
        .toList();
  }

  /** Every complete checkpoint and savepoint that is kept here, whichever job took it. */
  public List<String> snapshots() throws IOException {
    List<Path> candidates = new ArrayList<>(children(new Path(savepoints())));
    for (Path submission : children(new Path(root, "checkpoints"))) {
      for (Path job : children(submission)) {
        candidates.addAll(children(job));
      }
    }
    List<String> complete = new ArrayList<>();
    for (Path candidate : candidates) {
      if (isComplete(candidate.toString())) {
        complete.add(candidate.toString());
      }
    }
    return complete;
  }

  public static boolean isCheckpoint(String snapshot) {
    return CHECKPOINT.matcher(new Path(snapshot).getName()).matches();
  }

  /** Whether a checkpoint or savepoint has its metadata file. Takes the folder or that file. */
  public static boolean isComplete(String snapshot) throws IOException {
    Path path = new Path(snapshot);
    Path metadata = path.getName().equals("_metadata") ? path : new Path(path, "_metadata");
    return metadata.getFileSystem().exists(metadata);
  }

  /** Checks that files can be created here, and leaves none behind. */
  public void checkWritable() throws IOException {
    FileSystem files = root.getFileSystem();
    Path existing = root;
    while (!files.exists(existing) && existing.getParent() != null && !files.isDistributedFS()) {
      existing = existing.getParent();
    }
    Path probe = new Path(existing, ".probe-" + UUID.randomUUID());
    files.create(probe, FileSystem.WriteMode.NO_OVERWRITE).close();
    files.delete(probe, false);
  }

  private NumberedJsonFiles refusals(String name) {
    return new NumberedJsonFiles(
        new Path(root, "refusals/" + name),
        "The record of a refusal",
        ". Delete that folder, and run once with --trust-target only if the target has every commit.");
  }

  /** Empty if the folder does not exist. An unreadable folder is an error, never an empty list. */
  static List<String> namesIn(Path folder) throws IOException {
    if (!folder.getFileSystem().exists(folder)) {
      return List.of();
    }
    FileStatus[] entries = folder.getFileSystem().listStatus(folder);
    if (entries == null) {
      throw new IOException("cannot list " + folder);
    }
    // The local file system leaves a null where a file vanished during the listing.
    return Arrays.stream(entries)
        .filter(Objects::nonNull)
        .map(entry -> entry.getPath().getName())
        .toList();
  }

  private static List<Path> children(Path folder) throws IOException {
    FileSystem files = folder.getFileSystem();
    return files.exists(folder) && files.getFileStatus(folder).isDir()
        ? namesIn(folder).stream().map(name -> new Path(folder, name)).toList()
        : List.of();
  }
}
