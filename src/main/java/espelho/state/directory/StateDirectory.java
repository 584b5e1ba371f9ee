package espelho.state.directory;

import espelho.commit.store.ClaimStore;
import espelho.commit.store.LoadedTableBaseline;
import espelho.commit.store.MarkerStore;
import espelho.commit.store.StateStore;
import espelho.commit.store.TargetWalPosition;
import espelho.model.TableBinding;
import espelho.model.TableName;
import espelho.state.json.JsonFields;
import java.io.File;
import java.io.IOException;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.regex.Pattern;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.Path;

/** One pipeline's folder in {@code state_dir}: its marker, claims, checkpoints and savepoints. */
public record StateDirectory(Path root) implements StateStore, Serializable {

  private static final int REFUSAL_VERSION = 1;
  private static final Pattern URI_SCHEME = Pattern.compile("[A-Za-z][A-Za-z0-9+.-]+:/.*");

  /** {@code stateDir} is a Flink file system URI, or a local path. */
  public static StateDirectory of(String stateDir, String pipeline) {
    Path base =
        URI_SCHEME.matcher(stateDir).matches()
            ? new Path(stateDir)
            : Path.fromLocalFile(new File(stateDir));
    return new StateDirectory(new Path(base, pipeline));
  }

  public boolean isLocal() {
    return StateFiles.isLocal(root);
  }

  /** Whether a failure to use this folder may clear by itself. */
  public boolean isOutage(IOException failure) {
    return StateFiles.isOutage(root, failure);
  }

  /** The canonical location, the same from any working directory and through symbolic links. */
  public String location() throws IOException {
    return isLocal() ? new File(root.getPath()).getCanonicalPath() : root.toString();
  }

  @Override
  public MarkerStore markers() {
    return new MarkerFiles(new Path(root, "marker"));
  }

  @Override
  public ClaimStore claims(TargetWalPosition server) {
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
  public Map<TableName, LoadedTableBaseline.Verification> verifications() {
    return new VerificationFiles(root).read();
  }

  @Override
  public void addVerifications(Map<TableName, LoadedTableBaseline.Verification> clean) {
    new VerificationFiles(root).add(clean);
  }

  /** A folder per submission, because a cluster may give two submissions the same job id. */
  public String checkpoints(String owner) {
    return new Path(root, "checkpoints/" + owner).toString();
  }

  /** Kept with that submission's checkpoints, and obsolete when they are. */
  public TableBindingsFile bindings(String owner, List<TableBinding> submitted) {
    return new TableBindingsFile(new Path(checkpoints(owner), "columns"), submitted);
  }

  public String savepoints() {
    return new Path(root, "savepoints").toString();
  }

  /** Checks that files can be created here, and leaves none behind. */
  public void checkWritable() throws IOException {
    Path existing = root;
    while (isLocal() && !StateFiles.exists(existing) && existing.getParent() != null) {
      existing = existing.getParent();
    }
    Path probe = new Path(existing, ".probe-" + UUID.randomUUID());
    StateFiles.write(probe, FileSystem.WriteMode.NO_OVERWRITE, new byte[0]);
    StateFiles.delete(probe);
  }

  private NumberedJsonFiles refusals(String name) {
    return new NumberedJsonFiles(
        new Path(root, "refusals/" + name),
        "The record of a refusal",
        ". Delete that folder, and run once with --trust-target only if the target has every commit.");
  }
}
