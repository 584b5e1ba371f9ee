package espelho.commit.store;

import espelho.model.LogPositions;

/**
 * What is known to be in the target.
 *
 * @param applied this commit, and all before it, are in the target
 * @param attempted this commit may be in the target, whole or in part; none after it is
 * @param attemptLoaded the attempted commit's load rows are in. They are not written again, because
 *     its changes may be in too, and may have deleted them
 */
public record CommitProgress(
    CommitPosition applied, CommitPosition attempted, boolean attemptLoaded) {

  public static final CommitProgress START =
      new CommitProgress(CommitPosition.START, CommitPosition.START, false);

  public boolean isInDoubt() {
    return !attempted.equals(applied);
  }

  public CommitProgress attempting(CommitPosition end) {
    if (end.commitId().equals(attempted.commitId())) {
      return this;
    }
    return new CommitProgress(
        applied,
        new CommitPosition(end.commitId(), attempted.positions().max(end.positions())),
        false);
  }

  public CommitProgress loaded() {
    return new CommitProgress(applied, attempted, true);
  }

  public CommitProgress succeeded() {
    return new CommitProgress(attempted, attempted, false);
  }

  /** Whether the target has everything up to {@code reached}, and more. */
  public boolean isPast(LogPositions reached) {
    return applied.positions().covers(reached) && !reached.covers(applied.positions());
  }
}
