package espelho.commit.store;

import espelho.model.LogPositions;

/** A commit and its end positions. The id is random, as checkpoint ids repeat after a restore. */
public record CommitPosition(String commitId, LogPositions positions) {

  public static final CommitPosition START = new CommitPosition("", LogPositions.NONE);
}
