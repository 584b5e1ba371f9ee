package espelho.commit.resume;

import espelho.commit.store.CommitRecord;
import espelho.commit.store.ReplicaState;
import espelho.commit.store.StateStore;
import espelho.commit.store.TargetWalPosition;
import espelho.model.CheckFindings;
import java.nio.charset.StandardCharsets;
import java.util.Optional;
import java.util.UUID;

/**
 * Decides whether the target has all commits that the marker knows of: by the commit record if
 * there is one, and otherwise by the server's timeline and WAL position.
 */
record LostCommitRules(ResumeRequest request, StateStore store, TargetState target) {

  /** Whether the commit record shows the target to be at an earlier state than the marker's. */
  boolean lacksCommits(ReplicaState known) {
    CommitRecord record = target.recordOf(known).orElse(null);
    return known.isRecorded()
        && record != null
        && (record.revision() < known.revision()
            || (record.revision() > known.revision() && record.generation() < known.generation()));
  }

  /** Returns the replica as the target holds it, and reports a target that matches no state. */
  ReplicaState reconcile(ReplicaState known, CheckFindings findings) {
    ReplicaState unrecorded = known.withRevision(ReplicaState.UNRECORDED);
    if (!known.isRecorded()) {
      if (!request.isTrusting()) {
        checkServer(known, findings);
      }
      return unrecorded;
    }
    CommitRecord record = target.recordOf(known).orElse(null);
    String attemptedId = known.progress().attempted().commitId();
    if (record != null && record.revision() == known.revision()) {
      return known;
    } else if (record != null && lacksCommits(known)) {
      return request.trust() == ResumeRequest.Trust.LOST_COMMITS
          ? unrecorded
          : GenerationPlanner.rewind(known, record, request.tables(), findings);
    } else if (record != null
        && record.generation() == known.generation()
        && record.progress().attempted().commitId().equals(attemptedId)) {
      // The write in doubt succeeded. Its rows go uncounted, which is cheaper than storing counts
      // in the record.
      return known.asRecorded(record);
    }
    if (!request.isTrusting()) {
      findings.problem(
          record == null
              ? "The target has no commit record of this pipeline, although one was written: this is another database or control_schema, a backup from before the first run, or the record was deleted, or the role may no longer use it."
              : "The target has commits that state_dir has no record of, as if state_dir came from a backup or was copied.",
          (record == null
                  ? "Point target at the database that has it. "
                  : "Use the current state_dir, which was " + record.stateDir() + ". ")
              + ClaimRules.RELOAD_OR_TRUST);
    }
    return unrecorded;
  }

  /**
   * Later writes advance a restored server's WAL and would hide the restore, so the refusal is
   * stored. It holds until a run takes over, or another server answers.
   */
  private void checkServer(ReplicaState known, CheckFindings findings) {
    String identity = target.address() + " " + known.restorePoints().owner();
    String name = UUID.nameUUIDFromBytes(identity.getBytes(StandardCharsets.UTF_8)).toString();
    Optional<String> reason =
        MarkerRules.otherDatabase(known.server(), target.server()).or(() -> store.refusal(name));
    if (reason.isEmpty()) {
      reason = MarkerRules.shorterHistory(known.server(), target.server());
      reason.ifPresent(text -> store.rememberRefusal(name, text));
    }
    reason.ifPresent(text -> findings.problem(text, MarkerRules.SERVER_REMEDY));
    TargetWalPosition before = known.server();
    TargetWalPosition now = target.server();
    if (before.hasHistory() != now.hasHistory() || before.isIdentified() != now.isIdentified()) {
      findings.warning(
          "The target no longer reports, or did not report before, its WAL position or its system identifier, so it cannot be shown to have every commit.",
          "If it was restored or moved since the last commit, run verify.");
    }
  }
}
