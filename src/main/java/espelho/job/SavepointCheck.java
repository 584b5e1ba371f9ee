package espelho.job;

import espelho.model.Findings;
import espelho.state.directory.SnapshotFiles;
import espelho.state.directory.SnapshotLabel;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.util.Optional;

/** Checks a savepoint that the user named. Flink would refuse a wrong one later, and obscurely. */
final class SavepointCheck {

  private static final String REMEDY =
      "Submit without naming a savepoint, and the job finds its own latest state.";

  private SavepointCheck() {}

  /**
   * Adds what is wrong with restoring {@code path}.
   *
   * @param expected the label of the job about to start
   * @param resuming the target has commits under that label
   */
  static void check(String path, SnapshotLabel expected, boolean resuming, Findings findings) {
    String savepoint = "The savepoint " + path;
    Optional<SnapshotLabel> found;
    try {
      found = SnapshotLabel.read(path);
    } catch (FileNotFoundException e) {
      findings.problem(savepoint + " does not exist, or is incomplete.", REMEDY);
      return;
    } catch (IOException e) {
      findings.problem(savepoint + " cannot be read: " + e.getMessage() + ".", REMEDY);
      return;
    }
    if (found.isEmpty()) {
      findings.problem(savepoint + " is not of an Espelho job.", REMEDY);
      return;
    }
    SnapshotLabel label = found.get();
    if (!label.pipeline().equals(expected.pipeline())) {
      findings.problem(
          savepoint + " is of pipeline " + label.pipeline() + ", not " + expected.pipeline() + ".",
          REMEDY);
    } else if (!label.equals(expected)) {
      String taken =
          label.suffix().equals(expected.suffix())
              ? " was taken before a table was added or reloaded"
              : " was taken under group_id_suffix \"" + label.suffix() + "\"";
      if (resuming) {
        findings.problem(savepoint + taken + ", and the target has moved on since.", REMEDY);
      } else {
        findings.warning(savepoint + taken + ".", "Nothing is restored from it.");
      }
    } else {
      SnapshotFiles.findDamage(path)
          .ifPresent(
              damage ->
                  findings.problem(savepoint + " cannot be restored: " + damage + ".", REMEDY));
    }
  }
}
