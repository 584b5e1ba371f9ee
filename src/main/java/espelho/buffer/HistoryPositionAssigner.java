package espelho.buffer;

import static java.util.Objects.requireNonNull;

import espelho.model.Change;
import espelho.model.HistoryPosition;
import espelho.model.KafkaOffset;
import espelho.model.Lsn;
import espelho.model.RowKey;
import espelho.model.SourcePosition;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Gives each of one table's events its {@code _position}, the same however often it is read. That
 * rests on the sources: no barrier parts one message's events, nor one key's in one transaction.
 */
final class HistoryPositionAssigner {

  /** What one reader delivers in order. Another's block may come between one message's events. */
  private record Lane(String log, int partition) {
    private static final Lane CHANGES = new Lane(Lsn.LOG, 0);
    private static final Lane SNAPSHOT = new Lane(Lsn.LOG, -1);

    static Lane of(SourcePosition position) {
      if (position instanceof KafkaOffset offset) {
        return new Lane(offset.topic(), offset.partition());
      }
      return position instanceof Lsn ? CHANGES : SNAPSHOT;
    }
  }

  private static final class Counter {
    private final String logId;
    private @Nullable SourcePosition current;
    private @Nullable RowKey currentKey;
    private int index;

    Counter(String logId) {
      this.logId = logId;
    }

    String next(SourcePosition position, RowKey key) {
      boolean continues =
          position.equals(current)
              && (position instanceof KafkaOffset
                  || (position instanceof Lsn && key.equals(currentKey)));
      index = continues ? index + 1 : 0;
      current = position;
      currentKey = key;
      return HistoryPosition.of(logId, position, index, key);
    }
  }

  private final Map<Lane, Counter> counters = new HashMap<>();
  private final Function<Lane, Counter> newCounter;

  HistoryPositionAssigner(Map<String, String> logIds) {
    newCounter = lane -> new Counter(requireNonNull(logIds.get(lane.log())));
  }

  String next(Change change) {
    return counters
        .computeIfAbsent(Lane.of(change.position()), newCounter)
        .next(change.position(), change.key());
  }
}
