package espelho.source.sqlserver.cdc;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.cdc.connectors.base.source.meta.offset.Offset;
import org.apache.flink.cdc.connectors.base.source.meta.split.SourceSplitBase;

/** Reports a reader's finished chunks to the enumerator, once a completed checkpoint has them. */
final class FinishedChunkReporter {
  /** The chunks' offsets, by split id. */
  record Report(Map<String, Offset> offsets) implements SourceEvent {}

  private final NavigableMap<Long, Map<String, Offset>> byCheckpoint = new TreeMap<>();
  private final Map<String, Offset> due = new HashMap<>();

  /** A finished chunk stays in the reader's state until the enumerator acknowledges it. */
  void onSnapshot(long checkpointId, List<SourceSplitBase> state) {
    for (SourceSplitBase split : state) {
      if (split.isSnapshotSplit() && split.asSnapshotSplit().isSnapshotReadFinished()) {
        byCheckpoint
            .computeIfAbsent(checkpointId, id -> new HashMap<>())
            .put(split.splitId(), split.asSnapshotSplit().getHighWatermark());
      }
    }
  }

  /** Returns whether a report is now due. */
  boolean onCheckpointComplete(long checkpointId) {
    Map<Long, Map<String, Offset>> covered = byCheckpoint.headMap(checkpointId, true);
    covered.values().forEach(due::putAll);
    covered.clear();
    return !due.isEmpty();
  }

  /**
   * Call this only while the reader is polled, which it never is after a stop savepoint. The
   * enumerator answers a report, and an event for a task that has ended fails the job.
   */
  void sendIfDue(SourceReaderContext context) {
    if (!due.isEmpty()) {
      context.sendSourceEventToCoordinator(new Report(Map.copyOf(due)));
      due.clear();
    }
  }
}
