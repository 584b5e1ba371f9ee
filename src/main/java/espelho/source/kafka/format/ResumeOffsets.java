package espelho.source.kafka.format;

import espelho.model.KafkaOffset;
import espelho.model.LogPositions;
import espelho.model.TableName;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;

/**
 * The offsets that each mapped table has reached in the target, for a start without Flink state.
 *
 * @param byTable as for {@code ChangeSource.withResumePositions}; a table that is absent needs a
 *     load
 */
public record ResumeOffsets(List<TableName> mapped, Map<TableName, LogPositions> byTable) {

  /** The offset after the last one covered, or the fallback if the partition has no position. */
  public static long next(LogPositions positions, TopicPartition partition, long fallback) {
    String log = new KafkaOffset(partition.topic(), partition.partition(), 0).log();
    return positions.byLog().get(log) instanceof KafkaOffset last ? last.offset() + 1 : fallback;
  }

  public boolean loadsATable() {
    return byTable.isEmpty() || !byTable.keySet().containsAll(mapped);
  }

  /** Whether some table needs every message that the topics still have. */
  public boolean readsEverything() {
    return loadsATable() || byTable.containsValue(LogPositions.NONE);
  }

  /** The positions of the tables that have any. */
  public List<LogPositions> known() {
    return byTable.values().stream().filter(positions -> !positions.isEmpty()).toList();
  }

  boolean hasReceived(TableName table, KafkaOffset position) {
    LogPositions reached = byTable.get(table);
    return reached != null && reached.covers(position);
  }

  /** Whether an earlier run has processed the message, whichever table it belongs to. */
  boolean isReceivedByAll(KafkaOffset position) {
    return mapped.stream().allMatch(table -> hasReceived(table, position));
  }
}
