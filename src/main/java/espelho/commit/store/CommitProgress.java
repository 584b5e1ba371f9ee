package espelho.commit.store;

import espelho.model.LogPositions;

/**
 * Which commits are in the target. A commit that is attempted but not applied is in doubt.
 *
 * @param applied this commit and all before it are in the target
 * @param attempted this commit may be in the target, wholly or partly; no later one is
 * @param attemptLoaded the attempted commit's load rows are in. They must not be written again,
 *     because its changes may be in too, and may have deleted them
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

  public CommitProgress withLoadRowsApplied() {
    return new CommitProgress(applied, attempted, true);
  }

  public CommitProgress succeeded() {
    return new CommitProgress(attempted, attempted, false);
  }

  /** Whether the target is strictly ahead of these positions. */
  public boolean isPast(LogPositions reached) {
    return applied.positions().covers(reached) && !reached.covers(applied.positions());
  }
}
