package espelho.source.kafka.reader;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.kafka.common.TopicPartition;

/** Passes the enumerator's merge and recall requests from a reader to its fetcher's thread. */
final class FetcherRequests {
  private final List<PartitionHandover.Merge> merges = new ArrayList<>();
  private final Set<TopicPartition> recalled = new HashSet<>();

  synchronized void add(PartitionHandover.Assigned assigned) {
    // Drop any stale recall, sent while this reader was already releasing the partition.
    recalled.removeAll(assigned.offsets().keySet());
    merges.addAll(assigned.merges());
  }

  synchronized void add(PartitionHandover.Recalled recall) {
    recalled.addAll(recall.partitions());
  }

  synchronized int partitionsToMerge() {
    return merges.stream().mapToInt(merge -> merge.partitions().size()).sum();
  }

  /** Removes and returns the pending merges whose partitions are all in this set. */
  synchronized List<PartitionHandover.Merge> takeMerges(Set<TopicPartition> partitions) {
    List<PartitionHandover.Merge> taken =
        merges.stream().filter(merge -> partitions.containsAll(merge.partitions())).toList();
    merges.removeAll(taken);
    return taken;
  }

  /** Removes and returns the pending recalls of these partitions. */
  synchronized Set<TopicPartition> takeRecalled(Set<TopicPartition> partitions) {
    Set<TopicPartition> taken = new HashSet<>(recalled);
    taken.retainAll(partitions);
    recalled.removeAll(taken);
    return taken;
  }
}
