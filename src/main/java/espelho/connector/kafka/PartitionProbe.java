package espelho.connector.kafka;

import espelho.model.KafkaOffset;
import espelho.model.LogPositions;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TimeoutException;

/**
 * Finds a partition's first or last message by reading it. Offsets alone are not enough:
 * transaction markers, aborted transactions and compaction leave offsets without a message.
 */
public final class PartitionProbe implements AutoCloseable {
  private static final Duration POLL = Duration.ofMillis(50);
  private static final int FIRST_WINDOW = 4;
  private static final int WINDOW_GROWTH = 16;

  /** An offset range: {@code from} is inclusive, {@code to} exclusive. */
  private record Window(long from, long to) {}

  private record Found(KafkaOffset offset, Instant time) {}

  private final ClientProperties clients;
  private final PollSizeLimit limit = new PollSizeLimit();
  private final Consumer<byte[], byte[]> consumer;

  public PartitionProbe(ClientProperties clients) {
    this.clients = clients;
    consumer = clients.probe(limit);
  }

  /** The last message that can be read from each partition that has any. */
  public LogPositions lastMessages(Collection<TopicPartition> partitions) {
    try {
      return LogPositions.of(
          lastBefore(consumer.endOffsets(partitions, clients.timeout())).stream()
              .map(Found::offset)
              .toList());
    } catch (KafkaException e) {
      throw clients.brokers().explain(e);
    }
  }

  /** The time of the last message before an offset, if there is one. */
  public Optional<Instant> timeOfLast(TopicPartition partition, long before) {
    try {
      return lastBefore(Map.of(partition, before)).stream().map(Found::time).findAny();
    } catch (KafkaException e) {
      throw clients.brokers().explain(e);
    }
  }

  /** The time of the first message at or after an offset, if there is one. */
  public Optional<Instant> timeOfFirst(TopicPartition partition, long from) {
    try {
      List<TopicPartition> only = List.of(partition);
      long end = consumer.endOffsets(only, clients.timeout()).getOrDefault(partition, from);
      List<Instant> times = new ArrayList<>();
      for (long size = FIRST_WINDOW, at = from;
          times.isEmpty() && at < end;
          size *= WINDOW_GROWTH) {
        Window window = new Window(at, Math.min(end, at + size));
        scan(
            Map.of(partition, window),
            message -> times.add(Instant.ofEpochMilli(message.timestamp())));
        at = window.to();
      }
      return times.stream().findFirst();
    } catch (KafkaException e) {
      throw clients.brokers().explain(e);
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
        scan(
            windows,
            message ->
                last.put(
                    new TopicPartition(message.topic(), message.partition()),
                    new Found(
                        new KafkaOffset(message.topic(), message.partition(), message.offset()),
                        Instant.ofEpochMilli(message.timestamp()))));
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
    consumer
        .beginningOffsets(ends.keySet(), clients.timeout())
        .forEach(
            (partition, beginning) -> {
              long end = ends.getOrDefault(partition, beginning);
              if (beginning < end) {
                windows.put(partition, new Window(Math.max(beginning, end - size), end));
              }
            });
    return windows;
  }

  private void scan(
      Map<TopicPartition, Window> windows,
      java.util.function.Consumer<ConsumerRecord<byte[], byte[]>> visitor) {
    Map<TopicPartition, Window> open = new HashMap<>(windows);
    consumer.assign(open.keySet());
    open.forEach((partition, window) -> consumer.seek(partition, window.from()));
    long progress = -1;
    long deadline = 0;
    while (!open.isEmpty()) {
      for (ConsumerRecord<byte[], byte[]> message :
          limit.poll(consumer, POLL, PollSizeLimit.BYTES)) {
        Window window = open.get(new TopicPartition(message.topic(), message.partition()));
        if (window != null && message.offset() < window.to()) {
          visitor.accept(message);
        }
      }
      long positions = open.keySet().stream().mapToLong(this::position).sum();
      if (open.entrySet().removeIf(each -> position(each.getKey()) >= each.getValue().to())) {
        consumer.assign(open.keySet());
      }
      if (positions != progress) {
        progress = positions;
        deadline = System.nanoTime() + clients.timeout().toNanos();
      } else if (System.nanoTime() - deadline > 0) {
        throw new TimeoutException();
      }
    }
  }

  private long position(TopicPartition partition) {
    return consumer.position(partition, clients.timeout());
  }
}
