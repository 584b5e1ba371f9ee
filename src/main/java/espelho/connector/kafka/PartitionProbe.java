package espelho.connector.kafka;

import espelho.model.KafkaOffset;
import espelho.model.LogPositions;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TimeoutException;

/**
 * Finds single messages of a partition by reading them. Offsets alone are not enough: transaction
 * markers, aborted transactions and compaction leave offsets without a message.
 */
public final class PartitionProbe implements AutoCloseable {
  private static final Duration POLL = Duration.ofMillis(50);
  private static final int FIRST_WINDOW = 4;
  private static final int WINDOW_GROWTH = 16;

  /** Reading backwards holds one window's messages, which are to be about this large together. */
  private static final long HELD_BYTES = 2L * PollSizeLimit.BYTES;

  private static final long RECORD_OVERHEAD_BYTES = 200;

  /** An offset range: {@code from} is inclusive, {@code to} exclusive. */
  private record Window(long from, long to) {}

  private record Found(KafkaOffset offset, Instant time) {
    static Found of(ConsumerRecord<byte[], byte[]> message) {
      return new Found(
          new KafkaOffset(message.topic(), message.partition(), message.offset()),
          Instant.ofEpochMilli(message.timestamp()));
    }
  }

  private final KafkaConnection brokers;
  private final PollSizeLimit limit = new PollSizeLimit();
  private final Consumer<byte[], byte[]> consumer;

  public PartitionProbe(SourceClientFactory clients) {
    brokers = clients.brokers();
    consumer = clients.probe(limit);
  }

  /** The last message that can be read from each partition that has any. */
  public LogPositions lastMessages(Collection<TopicPartition> partitions) {
    try {
      Collection<Found> last = lastBefore(consumer.endOffsets(partitions, brokers.timeout()));
      return LogPositions.of(last.stream().map(Found::offset).toList());
    } catch (KafkaException e) {
      throw brokers.explain(e);
    }
  }

  /** The time of the last message before an offset, if there is one. */
  public Optional<Instant> timeOfLast(TopicPartition partition, long before) {
    try {
      return lastBefore(Map.of(partition, before)).stream().map(Found::time).findAny();
    } catch (KafkaException e) {
      throw brokers.explain(e);
    }
  }

  /** The time of the first message at or after an offset, if there is one. */
  public Optional<Instant> timeOfFirst(TopicPartition partition, long from) {
    try {
      List<TopicPartition> only = List.of(partition);
      long end = consumer.endOffsets(only, brokers.timeout()).getOrDefault(partition, from);
      List<Found> found = new ArrayList<>();
      long at = from;
      for (long size = FIRST_WINDOW; found.isEmpty() && at < end; size *= WINDOW_GROWTH) {
        Window window = new Window(at, Math.min(end, at + size));
        scan(Map.of(partition, window), (same, message) -> found.add(Found.of(message)));
        at = window.to();
      }
      return found.stream().map(Found::time).findFirst();
    } catch (KafkaException e) {
      throw brokers.explain(e);
    }
  }

  /** Passes on the messages before an offset, newest first, for as long as the reader says true. */
  public void readBackwards(
      TopicPartition partition, long before, Predicate<ConsumerRecord<byte[], byte[]>> reader) {
    long end = before;
    long size = FIRST_WINDOW;
    while (true) {
      Deque<ConsumerRecord<byte[], byte[]>> newestFirst = new ArrayDeque<>();
      try {
        Window window = lastWindows(Map.of(partition, end), size).get(partition);
        if (window == null) {
          return;
        }
        scan(Map.of(partition, window), (same, message) -> newestFirst.push(message));
        end = window.from();
      } catch (OffsetOutOfRangeException removedMeanwhile) {
        return;
      } catch (KafkaException e) {
        throw brokers.explain(e);
      }
      if (!newestFirst.stream().allMatch(reader)) {
        return;
      }
      long bytes =
          newestFirst.stream()
              .mapToLong(
                  message ->
                      RECORD_OVERHEAD_BYTES
                          + message.serializedKeySize()
                          + message.serializedValueSize())
              .sum();
      size = Math.max(1, Math.min(size * 2, size * HELD_BYTES / Math.max(1, bytes)));
    }
  }

  @Override
  public void close() {
    consumer.close(Duration.ZERO);
  }

  private Collection<Found> lastBefore(Map<TopicPartition, Long> ends) {
    try {
      Map<TopicPartition, Long> unsearchedBefore = new HashMap<>(ends);
      Map<TopicPartition, Found> last = new HashMap<>();
      for (long size = FIRST_WINDOW; !unsearchedBefore.isEmpty(); size *= WINDOW_GROWTH) {
        Map<TopicPartition, Window> windows = lastWindows(unsearchedBefore, size);
        scan(windows, (partition, message) -> last.put(partition, Found.of(message)));
        unsearchedBefore.clear();
        windows.forEach((partition, window) -> unsearchedBefore.put(partition, window.from()));
        unsearchedBefore.keySet().removeAll(last.keySet());
      }
      return last.values();
    } catch (OffsetOutOfRangeException e) {
      // Retention removed a window while it was being read. Retry with the new beginning offsets.
      return lastBefore(ends);
    }
  }

  private Map<TopicPartition, Window> lastWindows(Map<TopicPartition, Long> ends, long size) {
    Map<TopicPartition, Window> windows = new HashMap<>();
    Map<TopicPartition, Long> starts = consumer.beginningOffsets(ends.keySet(), brokers.timeout());
    starts.forEach(
        (partition, start) -> {
          long end = ends.getOrDefault(partition, start);
          if (start < end) {
            windows.put(partition, new Window(Math.max(start, end - size), end));
          }
        });
    return windows;
  }

  private void scan(
      Map<TopicPartition, Window> windows,
      BiConsumer<TopicPartition, ConsumerRecord<byte[], byte[]>> visitor) {
    Map<TopicPartition, Window> open = new HashMap<>(windows);
    consumer.assign(open.keySet());
    open.forEach((partition, window) -> consumer.seek(partition, window.from()));
    long progress = -1;
    long deadline = 0;
    while (!open.isEmpty()) {
      for (ConsumerRecord<byte[], byte[]> message :
          limit.poll(consumer, POLL, PollSizeLimit.BYTES)) {
        TopicPartition partition = new TopicPartition(message.topic(), message.partition());
        Window window = open.get(partition);
        if (window != null && message.offset() < window.to()) {
          visitor.accept(partition, message);
        }
      }
      long positions = open.keySet().stream().mapToLong(this::position).sum();
      if (open.entrySet().removeIf(each -> position(each.getKey()) >= each.getValue().to())) {
        consumer.assign(open.keySet());
      }
      if (positions != progress) {
        progress = positions;
        deadline = System.nanoTime() + brokers.timeout().toNanos();
      } else if (System.nanoTime() - deadline > 0) {
        throw new TimeoutException();
      }
    }
  }

  private long position(TopicPartition partition) {
    return consumer.position(partition, brokers.timeout());
  }
}
