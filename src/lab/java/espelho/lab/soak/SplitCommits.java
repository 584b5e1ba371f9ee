package espelho.lab.soak;

import java.util.NavigableMap;
import java.util.TreeMap;

/**
 * Tells when {@code apply: parallel} may have split a commit, so that the bank's total need not
 * hold. It goes by what the source has written, and takes nothing from the job on trust.
 */
final class SplitCommits {
  static final String SPLIT_LOGGED = "Split a commit of";

  /** The job keeps a commit of fewer narrow rows in one transaction. */
  private static final int MIN_ROWS = 4_000;

  private final NavigableMap<Long, Long> changesUpToVersion = new TreeMap<>();
  private long changes;
  private long backfilledAtVersion = -1;

  synchronized void noteTransaction(long version, int size) {
    changes += size;
    changesUpToVersion.put(version, changes);
  }

  /** A backfill's rows make commits large too. */
  synchronized void noteBackfill(long version) {
    backfilledAtVersion = version;
  }

  /** Whether a large commit may have followed the state in which this version is the newest. */
  synchronized boolean mayFollow(long version) {
    return version <= backfilledAtVersion
        || changes - changesUpToVersion.getOrDefault(version, 0L) >= MIN_ROWS;
  }
}
