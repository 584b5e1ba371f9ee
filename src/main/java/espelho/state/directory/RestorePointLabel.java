package espelho.state.directory;

import espelho.commit.resume.JobSubmission;
import espelho.flink.compat.CheckpointMetadataFile;
import java.io.IOException;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Identifies the pipeline that a checkpoint or savepoint belongs to. Flink stores only hashes of
 * operator uids but the full names of states, so the label is the name of the committer's state.
 */
public record RestorePointLabel(String pipeline, String suffix, int generation) {

  private static final Pattern STATE_NAME = Pattern.compile("ledger/([^/]+)/([^/]+)/(\\d{1,9})");

  public static RestorePointLabel of(JobSubmission submission) {
    return new RestorePointLabel(
        submission.pipeline(), submission.suffix(), submission.generation());
  }

  /**
   * Empty if the restore point is not Espelho's. Reads its metadata file, and none of its state.
   */
  public static Optional<RestorePointLabel> read(String restorePoint) throws IOException {
    return CheckpointMetadataFile.read(restorePoint)
        .operatorStateNames()
        .map(STATE_NAME::matcher)
        .filter(Matcher::matches)
        .map(it -> new RestorePointLabel(it.group(1), it.group(2), Integer.parseInt(it.group(3))))
        .findFirst();
  }

  /** Stored in savepoints and matched on restore, so it must never change. */
  public String stateName() {
    return "ledger/" + pipeline + "/" + suffix + "/" + generation;
  }
}
