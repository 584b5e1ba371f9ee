package espelho.lab.bench;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.IntStream;

/**
 * Generates a workload's events deterministically, and the checksum of the rows that they leave.
 */
final class EventGenerator {
  private static final long LOADED_AT_MICROS = 1_780_000_000_000_001L;
  private static final long ABSENT = 0;

  /** Every contender gets the same events in every round, so each checksum is computed once. */
  private static final Map<CacheKey, RowChecksum> CHECKSUMS = new HashMap<>();

  private record CacheKey(TableLayout layout, long digest) {}

  private final BenchWorkload workload;
  private final SplittableRandom random = new SplittableRandom(42);
  private long[] microsById = new long[1024];
  private final RowEvent[] newest = new RowEvent[64];
  private long emitted;
  private int nextId;
  private long digest;
  private long micros = LOADED_AT_MICROS;

  EventGenerator(BenchWorkload workload) {
    this.workload = workload;
  }

  BenchWorkload workload() {
    return workload;
  }

  Iterable<RowEvent> load() {
    return () ->
        IntStream.range(0, workload.rows())
            .mapToObj(n -> emit('r', nextId++, micros += 2))
            .iterator();
  }

  Iterable<RowEvent> changes() {
    return () ->
        IntStream.range(0, workload.changes()).mapToObj(n -> change(micros += 2)).iterator();
  }

  /** 70% updates, 20% inserts and 10% deletes, over all the rows that exist. */
  RowEvent change(long atMicros) {
    if (workload.hotKeys() > 0) {
      return emit('u', random.nextInt(Math.min(nextId, workload.hotKeys())), atMicros);
    }
    int dice = random.nextInt(10);
    if (dice < 2) {
      return emit('c', nextId++, atMicros);
    }
    int id;
    do {
      id = random.nextInt(nextId);
    } while (microsById[id] == ABSENT);
    return emit(dice == 2 ? 'd' : 'u', id, atMicros);
  }

  RowChecksum checksum() {
    return CHECKSUMS.computeIfAbsent(
        new CacheKey(workload.layout(), digest), unused -> sumOfRows());
  }

  /**
   * The last event so far in each Kafka partition. The very last is also the end of a single log.
   */
  Collection<RowEvent> lastEvents() {
    Map<Integer, RowEvent> byPartition = new HashMap<>();
    for (long at = Math.max(0, emitted - newest.length); at < emitted; at++) {
      RowEvent event = newest[(int) (at % newest.length)];
      byPartition.put(KafkaContender.partitionOf(event), event);
    }
    return byPartition.values();
  }

  private RowChecksum sumOfRows() {
    ByteBuffer tuple = ByteBuffer.allocate(TableLayout.LONGEST_ROW);
    RowChecksum sum = RowChecksum.EMPTY;
    for (int id = 0; id < nextId; id++) {
      if (microsById[id] != ABSENT) {
        workload.layout().writeTuple(new RowEvent('r', id, microsById[id]), tuple.clear());
        sum = sum.plus(workload.layout().tableOf(id), tuple.flip());
      }
    }
    return sum;
  }

  private RowEvent emit(char op, int id, long atMicros) {
    if (id >= microsById.length) {
      microsById = Arrays.copyOf(microsById, 2 * id);
    }
    RowEvent event = new RowEvent(op, id, atMicros);
    newest[(int) (emitted++ % newest.length)] = event;
    digest = digest * 1_000_003 + event.hashCode();
    microsById[id] = event.isDelete() ? ABSENT : atMicros;
    return event;
  }
}
