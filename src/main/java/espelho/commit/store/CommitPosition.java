package espelho.commit.store;

import espelho.model.LogPositions;

/**
 * The end of one commit.
 *
 * @param commitId random, because checkpoint ids repeat after a restore
 * @param positions how far the source had been read
 */
public record CommitPosition(String commitId, LogPositions positions) {

  public static final CommitPosition START = new CommitPosition("", LogPositions.NONE);
}
