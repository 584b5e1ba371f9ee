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
 * Assigns each event of one table its {@code _position}, the same on every replay. It relies on the
 * sources never to put a barrier between the events of one message, or between those of one key in
 * one transaction.
 */
final class HistoryPositionAssigner {

  /**
   * A sequence that one reader delivers in order. Each has its own counter, because another
   * reader's block may arrive between the events of one message.
   */
  private record Sequence(String log, int partition) {
    private static final Sequence CHANGES = new Sequence(Lsn.LOG, 0);
    private static final Sequence SNAPSHOT = new Sequence(Lsn.LOG, -1);

    static Sequence of(SourcePosition position) {
      if (position instanceof KafkaOffset offset) {
        return new Sequence(offset.topic(), offset.partition());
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

  private final Map<Sequence, Counter> counters = new HashMap<>();
  private final Function<Sequence, Counter> newCounter;

  HistoryPositionAssigner(Map<String, String> logIds) {
    newCounter = sequence -> new Counter(requireNonNull(logIds.get(sequence.log())));
  }

  String next(Change change) {
    return counters
        .computeIfAbsent(Sequence.of(change.position()), newCounter)
        .next(change.position(), change.key());
  }
}
