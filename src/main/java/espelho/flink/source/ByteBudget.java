package espelho.flink.source;

import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/**
 * Limits what one reader may emit: the limit since the last barrier, and twice the limit that no
 * completed checkpoint covers. A checkpoint waits for the commit before it, so a slow target slows
 * the reader.
 */
final class ByteBudget {

  private final long limit;
  private final NavigableMap<Long, Long> bytesByCheckpoint = new TreeMap<>();
  private long sinceBarrier;
  private long uncheckpointed;

  ByteBudget(long limit) {
    this.limit = limit;
  }

  boolean isSpent() {
    return sinceBarrier >= limit || uncheckpointed >= 2 * limit;
  }

  void spend(long bytes) {
    sinceBarrier += bytes;
    uncheckpointed += bytes;
  }

  void barrier(long checkpointId) {
    bytesByCheckpoint.merge(checkpointId, sinceBarrier, Long::sum);
    sinceBarrier = 0;
  }

  void checkpointComplete(long checkpointId) {
    Map<Long, Long> covered = bytesByCheckpoint.headMap(checkpointId, true);
    covered.values().forEach(bytes -> uncheckpointed -= bytes);
    covered.clear();
  }
}
