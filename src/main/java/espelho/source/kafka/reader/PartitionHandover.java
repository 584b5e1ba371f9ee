package espelho.source.kafka.reader;

import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.kafka.common.TopicPartition;

/**
 * How partitions pass between the enumerator and the readers. None of it is stored: each reader's
 * state has the offsets that it reached, and after a restore the highest for a partition counts.
 */
sealed interface PartitionHandover extends SourceEvent {

  /**
   * From a reader: it is not reading these partitions, and a completed checkpoint covers all that
   * it read of them. Each reader begins with one, for the offsets that it was restored with.
   */
  record Released(Map<TopicPartition, Long> offsets) implements PartitionHandover {}

  /** To a reader: read these partitions from these offsets, those of some topics as merges. */
  record Assigned(Map<TopicPartition, Long> offsets, List<Merge> merges)
      implements PartitionHandover {}

  /** To a reader: release these partitions. */
  record Recalled(Set<TopicPartition> partitions) implements PartitionHandover {}

  /**
   * The terms of a {@link TimestampMerge}.
   *
   * @param partitions all of one topic
   * @param unread those that have yet to give their first message
   * @param kept those that the reader goes on with afterwards
   */
  record Merge(
      List<TopicPartition> partitions, Set<TopicPartition> unread, Set<TopicPartition> kept)
      implements Serializable {}
}
