package espelho.commit.store;

import espelho.model.LogPositions;

/**
 * Identifies one commit, and the source positions at its end.
 *
 * @param commitId random, because checkpoint ids repeat after a restore
 */
public record CommitPosition(String commitId, LogPositions positions) {

  public static final CommitPosition START = new CommitPosition("", LogPositions.NONE);
}
