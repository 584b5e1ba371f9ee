package espelho.commit;

import espelho.model.KafkaOffset;
import espelho.model.LogPosition;
import espelho.model.LogPositions;
import espelho.model.SourcePosition;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/** A fast {@link LogPositions#covers} for per-row use: it builds no log name for each row. */
final class AppliedPositionFilter {
  private static final long[] NO_PARTITIONS = {};

  private final LogPositions positions;
  private final Map<String, long[]> nextOffsets = new HashMap<>();

  AppliedPositionFilter(LogPositions positions) {
    this.positions = positions;
    for (LogPosition position : positions.all()) {
      if (position instanceof KafkaOffset last) {
        long[] known = nextOffsets.getOrDefault(last.topic(), NO_PARTITIONS);
        long[] next =
            last.partition() < known.length ? known : Arrays.copyOf(known, last.partition() + 1);
        next[last.partition()] = last.offset() + 1;
        nextOffsets.put(last.topic(), next);
      }
    }
  }

  boolean covers(SourcePosition position) {
    if (position instanceof KafkaOffset offset) {
      long[] next = nextOffsets.getOrDefault(offset.topic(), NO_PARTITIONS);
      return offset.partition() < next.length && offset.offset() < next[offset.partition()];
    }
    return position instanceof LogPosition logged && positions.covers(logged);
  }
}
