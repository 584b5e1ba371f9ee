package espelho.flink.source;

import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/**
 * How much one reader may emit: one budget since the last barrier, and two that no completed
 * checkpoint covers. A checkpoint waits for the commit before it, so a slow target slows the
 * reader.
 */
final class ByteBudget {

  private final long limit;
  private final NavigableMap<Long, Long> byCheckpoint = new TreeMap<>();
  private long sinceBarrier;
  private long uncovered;

  ByteBudget(long limit) {
    this.limit = limit;
  }

  boolean isSpent() {
    return sinceBarrier >= limit || uncovered >= 2 * limit;
  }

  void spend(long bytes) {
    sinceBarrier += bytes;
    uncovered += bytes;
  }

  void barrier(long checkpointId) {
    byCheckpoint.merge(checkpointId, sinceBarrier, Long::sum);
    sinceBarrier = 0;
  }

  void checkpointComplete(long checkpointId) {
    Map<Long, Long> covered = byCheckpoint.headMap(checkpointId, true);
    covered.values().forEach(bytes -> uncovered -= bytes);
    covered.clear();
  }
}
