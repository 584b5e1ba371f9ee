package espelho.source.kafka.reader;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.kafka.common.TopicPartition;

/** What a reader has been told, left for its fetcher's thread to pick up. */
final class FetcherRequests {
  private final List<PartitionHandover.Merge> merges = new ArrayList<>();
  private final Set<TopicPartition> recalled = new HashSet<>();

  synchronized void add(PartitionHandover.Assigned assigned) {
    // A recall may have crossed with an earlier release of the same partition.
    recalled.removeAll(assigned.offsets().keySet());
    merges.addAll(assigned.merges());
  }

  synchronized void add(PartitionHandover.Recalled recall) {
    recalled.addAll(recall.partitions());
  }

  synchronized int partitionsToMerge() {
    return merges.stream().mapToInt(merge -> merge.partitions().size()).sum();
  }

  /** Takes the merges that consist of these partitions. */
  synchronized List<PartitionHandover.Merge> takeMerges(Set<TopicPartition> partitions) {
    List<PartitionHandover.Merge> taken =
        merges.stream().filter(merge -> partitions.containsAll(merge.partitions())).toList();
    merges.removeAll(taken);
    return taken;
  }

  /** Takes those of these partitions that have been recalled. */
  synchronized Set<TopicPartition> takeRecalled(Set<TopicPartition> partitions) {
    Set<TopicPartition> taken = new HashSet<>(recalled);
    taken.retainAll(partitions);
    recalled.removeAll(taken);
    return taken;
  }
}
