package espelho.source.kafka.reader;

import espelho.connector.kafka.PollSizeLimit;
import espelho.flink.compat.KafkaSplitReaderShim;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.apache.flink.connector.base.source.reader.RecordsWithSplitIds;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** One batch of records from a fetcher to its reader. It keeps their order across partitions. */
final class FetchedRecords implements RecordsWithSplitIds<ConsumerRecord<byte[], byte[]>> {

  /** Backpressure: the bytes that a fetcher has handed over and its reader has not emitted. */
  static final class InFlight {
    private static final long MAX_BYTES = 3 * PollSizeLimit.BYTES;

    private long bytes;

    /** Waits up to the timeout for room for another poll, and returns whether there is any. */
    synchronized boolean awaitRoom(Duration timeout) {
      long deadline = System.nanoTime() + timeout.toNanos();
      try {
        while (bytes >= MAX_BYTES && deadline - System.nanoTime() > 0) {
          TimeUnit.NANOSECONDS.timedWait(this, deadline - System.nanoTime());
        }
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
      }
      return bytes < MAX_BYTES;
    }

    private synchronized void add(long more) {
      bytes += more;
      notifyAll();
    }
  }

  private record SplitRecords(String split, List<ConsumerRecord<byte[], byte[]>> messages) {}

  private final InFlight inFlight;
  private final Queue<SplitRecords> queue = new ArrayDeque<>();
  private final Set<String> released = new HashSet<>();
  private Iterator<ConsumerRecord<byte[], byte[]>> current = Collections.emptyIterator();
  private long bytes;

  FetchedRecords(InFlight inFlight) {
    this.inFlight = inFlight;
  }

  void add(TopicPartition partition, List<ConsumerRecord<byte[], byte[]>> messages) {
    if (!messages.isEmpty()) {
      queue.add(new SplitRecords(KafkaSplitReaderShim.splitId(partition), messages));
    }
  }

  /** Takes the size from the caller: measuring the messages a second time would slow a load. */
  void addBytes(long more) {
    bytes += more;
  }

  /** Marks the partition's split as finished after these messages. */
  void release(TopicPartition partition) {
    released.add(KafkaSplitReaderShim.splitId(partition));
  }

  /** Counts the batch as in flight until the reader recycles it. */
  FetchedRecords markInFlight() {
    inFlight.add(bytes);
    return this;
  }

  @Override
  public @Nullable String nextSplit() {
    SplitRecords next = queue.poll();
    current = next == null ? Collections.emptyIterator() : next.messages().iterator();
    return next == null ? null : next.split();
  }

  @Override
  public @Nullable ConsumerRecord<byte[], byte[]> nextRecordFromSplit() {
    return current.hasNext() ? current.next() : null;
  }

  @Override
  public Set<String> finishedSplits() {
    return released;
  }

  @Override
  public void recycle() {
    inFlight.add(-bytes);
  }
}
