package espelho.source.kafka.reader;

import espelho.connector.kafka.PollSizeLimit;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Merges one topic's partitions in timestamp order, for as long as a key may have moved between
 * them.
 *
 * <p>Keys move when a topic gains partitions, and Kafka does not record when that happened. It was
 * before the first message of each new partition, so the merge lasts until every partition has
 * delivered one, and somewhat longer for producers with stale metadata. On a topic that always had
 * its partitions, that takes only the first few messages.
 *
 * <p>An empty queue does not prove that a partition has no older message to come. So the merge runs
 * in rounds, each up to the end offsets at the start of the round.
 */
final class TimestampMerge {
  /** The default {@code metadata.max.age.ms}: how long a producer may use the old partitions. */
  private static final long PRODUCER_DELAY_MILLIS = Duration.ofMinutes(5).toMillis();

  /** Reading up to this many messages is quicker than handing over or pausing partitions. */
  private static final long SHORT_BACKLOG = 10_000;

  private static final long QUEUE_BYTES = 64 << 10;
  private static final long ANSWER_MILLIS = 100;

  private static final Comparator<Lane> OLDEST_FIRST =
      Comparator.<Lane>comparingLong(lane -> lane.queue.element().timestamp())
          .thenComparingInt(lane -> lane.partition.partition());

  /** One partition's messages that are fetched but not yet emitted. */
  private static final class Lane {
    final TopicPartition partition;
    final Queue<ConsumerRecord<byte[], byte[]>> queue = new ArrayDeque<>();
    long queuedBytes;
    long fetchedUpTo;
    long end;
    @Nullable FetcherEventRecord progress;

    Lane(TopicPartition partition) {
      this.partition = partition;
    }

    long remaining() {
      return Math.max(0, end - (queue.isEmpty() ? fetchedUpTo : queue.element().offset()));
    }

    /** Emits the progress event last, since it covers every message before it. */
    void flush(FetchedRecords out) {
      out.add(partition, List.copyOf(queue));
      out.addBytes(queuedBytes);
      queue.clear();
      queuedBytes = 0;
      if (progress != null) {
        out.add(partition, List.of(progress));
        progress = null;
      }
    }
  }

  private final PartitionHandover.Merge terms;
  private final Supplier<CompletableFuture<Map<TopicPartition, Long>>> askForEnds;
  private final Map<TopicPartition, Lane> lanes = new HashMap<>();
  private final Set<TopicPartition> unread;
  private @Nullable CompletableFuture<Map<TopicPartition, Long>> question;
  private long earliestMillis = Long.MAX_VALUE;
  private long lastUntilMillis = Long.MAX_VALUE;
  private boolean longEnough;

  TimestampMerge(
      PartitionHandover.Merge terms,
      Supplier<CompletableFuture<Map<TopicPartition, Long>>> askForEnds) {
    this.terms = terms;
    this.askForEnds = askForEnds;
    terms.partitions().forEach(partition -> lanes.put(partition, new Lane(partition)));
    unread = new HashSet<>(terms.unread());
  }

  Set<TopicPartition> partitions() {
    return lanes.keySet();
  }

  /** Queues a partition's next messages. The last one may be a progress event. */
  void add(TopicPartition partition, List<ConsumerRecord<byte[], byte[]>> messages) {
    Lane lane = Objects.requireNonNull(lanes.get(partition));
    for (ConsumerRecord<byte[], byte[]> message : messages) {
      lane.fetchedUpTo = message.offset() + 1;
      if (message instanceof FetcherEventRecord notice) {
        lane.progress = notice;
      } else {
        lane.progress = null;
        lane.queue.add(message);
        lane.queuedBytes += PollSizeLimit.sizeOf(message);
      }
    }
  }

  /** Emits every message that is known to have no older one still to come. */
  void drainTo(FetchedRecords out) {
    continueRound(out);
    if (remaining() == 0 && lanes.values().stream().anyMatch(lane -> !lane.queue.isEmpty())) {
      beginRound();
      continueRound(out);
    }
    if (remaining() == 0) {
      lanes.values().stream().filter(lane -> lane.queue.isEmpty()).forEach(lane -> lane.flush(out));
    }
  }

  /**
   * The partitions to pause: those with a full queue and, under a backlog, those at their end,
   * since the broker would delay a fetch from them and hold up the others.
   */
  List<TopicPartition> toPause() {
    boolean backlog = remaining() > SHORT_BACKLOG;
    return lanes.values().stream()
        .filter(
            lane -> lane.queuedBytes >= QUEUE_BYTES || (backlog && lane.fetchedUpTo >= lane.end))
        .map(lane -> lane.partition)
        .toList();
  }

  boolean isOver() {
    return longEnough && (remaining() == 0 || remaining() > SHORT_BACKLOG);
  }

  /** Emits the queued messages of the partitions that the reader keeps, and returns the others. */
  Set<TopicPartition> finish(FetchedRecords out) {
    Set<TopicPartition> leaving = new HashSet<>();
    for (Lane lane : lanes.values()) {
      if (terms.kept().contains(lane.partition)) {
        lane.flush(out);
      } else {
        leaving.add(lane.partition);
      }
    }
    return leaving;
  }

  private long remaining() {
    return lanes.values().stream().mapToLong(Lane::remaining).sum();
  }

  /**
   * Waits only once for each request, so that an outage does not block the reader's other topics.
   */
  private void beginRound() {
    long patience = question == null ? ANSWER_MILLIS : 0;
    if (question == null) {
      question = askForEnds.get();
    }
    try {
      Map<TopicPartition, Long> ends = question.get(patience, TimeUnit.MILLISECONDS);
      lanes.forEach((partition, lane) -> lane.end = ends.getOrDefault(partition, 0L));
      question = null;
    } catch (ExecutionException e) {
      // StallDetector makes the same request, and reports its failure.
      question = null;
    } catch (TimeoutException e) {
      // The next fetch checks the request again.
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private void continueRound(FetchedRecords out) {
    Queue<Lane> heads = new PriorityQueue<>(OLDEST_FIRST);
    for (Lane lane : lanes.values()) {
      if (!offer(lane, heads)) {
        return;
      }
    }
    while (!heads.isEmpty()) {
      Lane lane = heads.remove();
      Lane rival = heads.peek();
      List<ConsumerRecord<byte[], byte[]>> stretch = new ArrayList<>();
      long queuedBefore = lane.queuedBytes;
      do {
        stretch.add(take(lane));
      } while (!lane.queue.isEmpty()
          && lane.remaining() > 0
          && (rival == null || OLDEST_FIRST.compare(lane, rival) < 0));
      out.add(lane.partition, stretch);
      out.addBytes(queuedBefore - lane.queuedBytes);
      if (!offer(lane, heads)) {
        return;
      }
    }
  }

  /**
   * Adds the partition to the heap if it has a message ready. False if its next one in this round
   * is not fetched yet.
   */
  private static boolean offer(Lane lane, Queue<Lane> heads) {
    return lane.remaining() == 0 || (!lane.queue.isEmpty() && heads.add(lane));
  }

  private ConsumerRecord<byte[], byte[]> take(Lane lane) {
    ConsumerRecord<byte[], byte[]> message = lane.queue.remove();
    lane.queuedBytes -= PollSizeLimit.sizeOf(message);
    long millis = message.timestamp();
    earliestMillis = Math.min(earliestMillis, millis);
    if (unread.remove(lane.partition) && unread.isEmpty()) {
      // For a topic read from its beginning, extend the merge by at most the topic's age, which is
      // almost nothing if all its partitions started together.
      boolean fromBeginning = terms.unread().size() == lanes.size();
      long age = fromBeginning ? millis - earliestMillis : Long.MAX_VALUE;
      lastUntilMillis = millis + Math.min(age, PRODUCER_DELAY_MILLIS);
    }
    longEnough |= millis >= lastUntilMillis;
    return message;
  }
}
