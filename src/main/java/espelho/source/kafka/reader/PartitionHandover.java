package espelho.source.kafka.reader;

import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.kafka.common.TopicPartition;

/**
 * The events that move partitions between the enumerator and the readers. They are not
 * checkpointed: each reader's state has the offsets that it reached, and after a restore the
 * highest offset of each partition wins.
 */
sealed interface PartitionHandover extends SourceEvent {

  /**
   * From a reader: it has stopped reading these partitions, and a completed checkpoint covers all
   * that it read from them. Each reader sends one at start, with its restored offsets.
   */
  record Released(Map<TopicPartition, Long> offsets) implements PartitionHandover {}

  /** To a reader: read these partitions from these offsets, merging some topics by timestamp. */
  record Assigned(Map<TopicPartition, Long> offsets, List<Merge> merges)
      implements PartitionHandover {}

  /** To a reader: release these partitions. */
  record Recalled(Set<TopicPartition> partitions) implements PartitionHandover {}

  /**
   * Asks for a {@link PartitionOrderMerger}.
   *
   * @param partitions all partitions of one topic
   * @param unread those whose first message has not been read
   * @param kept those that the reader keeps after the merge
   */
  record Merge(
      List<TopicPartition> partitions, Set<TopicPartition> unread, Set<TopicPartition> kept)
      implements Serializable {}
}
