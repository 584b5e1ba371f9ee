package espelho.model;

import java.util.AbstractList;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.RandomAccess;

/**
 * A list of source positions packed into one array. Every row that awaits a commit has a position,
 * and as separate objects they would burden the garbage collector.
 */
public final class PackedPositions extends AbstractList<SourcePosition> implements RandomAccess {
  private static final int SNAPSHOT = 0;
  private static final int LSN = 1;
  private static final int FIRST_TOPIC = 2;

  private final List<String> topics = new ArrayList<>();
  private final Map<String, Integer> logByTopic = new HashMap<>();

  /**
   * Two longs per position: the log's number with the partition or the LSN's high part, then the
   * offset or the LSN's low part.
   */
  private long[] words;

  private int size;

  public PackedPositions(int capacity) {
    words = new long[2 * capacity];
  }

  @Override
  public int size() {
    return size;
  }

  @Override
  public SourcePosition get(int index) {
    long head = words[2 * Objects.checkIndex(index, size)];
    long rest = words[2 * index + 1];
    int log = (int) (head >>> Integer.SIZE);
    return switch (log) {
      case SNAPSHOT -> SourcePosition.SNAPSHOT;
      case LSN -> new Lsn(Integer.toUnsignedLong((int) head), rest);
      default -> new KafkaOffset(topics.get(log - FIRST_TOPIC), (int) head, rest);
    };
  }

  @Override
  public boolean add(SourcePosition position) {
    if (2 * size == words.length) {
      words = Arrays.copyOf(words, Math.max(2, 2 * words.length));
    }
    pack(size++, position);
    return true;
  }

  @Override
  public SourcePosition set(int index, SourcePosition position) {
    SourcePosition before = get(index);
    pack(index, position);
    return before;
  }

  @Override
  public void clear() {
    size = 0;
  }

  /** An immutable copy. */
  List<SourcePosition> immutableCopy() {
    PackedPositions copy = new PackedPositions(0);
    copy.topics.addAll(topics);
    copy.words = Arrays.copyOf(words, 2 * size);
    copy.size = size;
    return Collections.unmodifiableList(copy);
  }

  private void pack(int index, SourcePosition position) {
    if (position instanceof KafkaOffset offset) {
      pack(index, logOf(offset.topic()), offset.partition(), offset.offset());
    } else if (position instanceof SourcePosition.Snapshot) {
      pack(index, SNAPSHOT, 0, 0);
    } else {
      Lsn lsn = (Lsn) position;
      pack(index, LSN, (int) lsn.high(), lsn.low());
    }
  }

  private void pack(int index, int log, int part, long rest) {
    words[2 * index] = ((long) log << Integer.SIZE) | Integer.toUnsignedLong(part);
    words[2 * index + 1] = rest;
  }

  private int logOf(String topic) {
    Integer log = logByTopic.get(topic);
    if (log == null) {
      log = FIRST_TOPIC + topics.size();
      topics.add(topic);
      logByTopic.put(topic, log);
    }
    return log;
  }
}
