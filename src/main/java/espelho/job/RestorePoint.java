package espelho.job;

import espelho.commit.resume.MarkerRules;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.RestorePointLocations;
import espelho.config.PipelineSettings;
import espelho.model.CheckFindings;
import espelho.state.directory.RestorePointDamageCheck;
import espelho.state.directory.RestorePointFinder;
import espelho.state.directory.RestorePointLabel;
import espelho.state.directory.StateDirectory;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.util.Optional;
import java.util.function.Consumer;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.core.execution.RestoreMode;
import org.jspecify.annotations.Nullable;

/**
 * The checkpoint or savepoint that a submission restores.
 *
 * @param path null if there is none
 * @param resuming this generation has commits, so the state must be this pipeline's own
 */
public record RestorePoint(@Nullable String path, Choice choice, boolean resuming) {

  /** Who chose the restore point. */
  public enum Choice {
    ESPELHO,
    /** The user, or the Kubernetes operator. Flink's restore mode is left alone. */
    NAMED,
    /** Flink takes it from the high-availability store, and its settings are left alone. */
    HIGH_AVAILABILITY
  }

  /** The Kubernetes operator's placeholder for "restore from the high-availability store". */
  private static final String LAST_STATE = "KUBERNETES_OPERATOR_LAST_STATE";

  private static final String NO_SAVEPOINT_REMEDY =
      "Submit without naming a savepoint, and the job finds its own latest state.";

  static RestorePoint find(
      PipelineSettings pipeline,
      StateDirectory directory,
      @Nullable ReplicaState replica,
      ReadableConfig flink,
      CheckFindings findings)
      throws IOException {
    String named = flink.get(StateRecoveryOptions.SAVEPOINT_PATH);
    boolean resuming = replica != null && replica.hasCommits();
    if (named != null && !named.endsWith(LAST_STATE)) {
      int generation = replica == null ? 0 : replica.generation();
      RestorePointLabel expected =
          new RestorePointLabel(pipeline.name(), pipeline.suffix(), generation);
      checkNamed(named, expected, resuming, findings);
      return new RestorePoint(named, Choice.NAMED, resuming);
    }
    Choice choice = named == null ? Choice.ESPELHO : Choice.HIGH_AVAILABILITY;
    if (replica == null || !resuming) {
      return new RestorePoint(null, choice, false);
    }
    Optional<String> found = new RestorePointFinder(directory).newestOf(replica.restorePoints());
    if (found.isEmpty() && named == null) {
      findings.problem(
          "The target has been written under group_id_suffix \"%s\", but no checkpoint or savepoint of job %s is left in %s."
              .formatted(replica.suffix(), replica.restorePoints().jobId(), directory.root()),
          "Name a savepoint of this pipeline, or " + MarkerRules.START_OVER + ".");
    }
    String path = found.orElse(null);
    if (path != null && named == null) {
      path = newestUndamaged(path, replica.restorePoints(), findings);
    }
    return new RestorePoint(path, choice, true);
  }

  /**
   * Falls back to an earlier restore point if the newest is damaged: where a file is visible before
   * it is closed, a kill can leave half a checkpoint. The committer skips what the target already
   * holds.
   */
  private static String newestUndamaged(
      String newest, RestorePointLocations job, CheckFindings findings) throws IOException {
    Optional<String> damage = RestorePointDamageCheck.findDamage(newest);
    if (damage.isEmpty()) {
      return newest;
    }
    String what =
        "The job's last checkpoint or savepoint, %s, cannot be restored: %s."
            .formatted(newest, damage.get());
    for (String earlier : RestorePointDamageCheck.olderThan(newest, job)) {
      if (RestorePointDamageCheck.findDamage(earlier).isEmpty()) {
        findings.warning(what, "The job resumes from " + earlier + " instead.");
        return earlier;
      }
    }
    String remedy = "Put back a whole copy of it, name a savepoint of this pipeline, or ";
    findings.problem(what, remedy + MarkerRules.START_OVER + ".");
    return newest;
  }

  /**
   * Checks a savepoint that the user named. Flink would refuse a wrong one later, and obscurely.
   * {@code expected} labels the job about to start.
   */
  private static void checkNamed(
      String path, RestorePointLabel expected, boolean resuming, CheckFindings findings) {
    String savepoint = "The savepoint " + path;
    Consumer<String> problem =
        what -> findings.problem(savepoint + what + ".", NO_SAVEPOINT_REMEDY);
    try {
      RestorePointLabel label = RestorePointLabel.read(path).orElse(null);
      if (label == null) {
        problem.accept(" is not of an Espelho job");
      } else if (!label.pipeline().equals(expected.pipeline())) {
        problem.accept(" is of pipeline " + label.pipeline() + ", not " + expected.pipeline());
      } else if (!label.equals(expected)) {
        String taken =
            label.suffix().equals(expected.suffix())
                ? " was taken before a table was added or reloaded"
                : " was taken under group_id_suffix \"" + label.suffix() + "\"";
        if (resuming) {
          problem.accept(taken + ", and the target has moved on since");
        } else {
          findings.warning(savepoint + taken + ".", "Nothing is restored from it.");
        }
      } else {
        RestorePointDamageCheck.findDamage(path)
            .ifPresent(damage -> problem.accept(" cannot be restored: " + damage));
      }
    } catch (FileNotFoundException e) {
      problem.accept(" does not exist, or is incomplete");
    } catch (IOException e) {
      findings.problem(
          savepoint + " cannot be read: " + e.getMessage() + ".",
          NO_SAVEPOINT_REMEDY,
          RestorePointDamageCheck.isOutage(path, e));
    }
  }

  public void configure(Configuration flink) {
    if (!resuming) {
      // Operator uids contain the suffix and the generation, so the savepoint of an earlier one
      // matches no operator.
      flink.set(StateRecoveryOptions.SAVEPOINT_IGNORE_UNCLAIMED_STATE, true);
    }
    if (path == null || choice == Choice.HIGH_AVAILABILITY) {
      return;
    }
    flink.set(StateRecoveryOptions.SAVEPOINT_PATH, RestorePointFinder.pointerTo(path));
    if (choice == Choice.ESPELHO) {
      // Flink deletes a claimed checkpoint once it has a newer one. Savepoints are the user's.
      flink.set(
          StateRecoveryOptions.RESTORE_MODE,
          RestorePointFinder.isCheckpoint(path) ? RestoreMode.CLAIM : RestoreMode.NO_CLAIM);
    }
  }
}
