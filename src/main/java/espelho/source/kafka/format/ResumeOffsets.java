package espelho.source.kafka.format;

import espelho.model.KafkaOffset;
import espelho.model.LogPositions;
import espelho.model.TableName;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;

/**
 * What the mapped tables hold already when the topics are read without state.
 *
 * @param byTable as for {@code ChangeSource.resuming}; a table that is absent is to be loaded
 */
public record ResumeOffsets(List<TableName> mapped, Map<TableName, LogPositions> byTable) {

  /** The offset after the last one covered, or the fallback if the partition has not begun. */
  public static long next(LogPositions positions, TopicPartition partition, long fallback) {
    String log = new KafkaOffset(partition.topic(), partition.partition(), 0).log();
    return positions.byLog().get(log) instanceof KafkaOffset last ? last.offset() + 1 : fallback;
  }

  public boolean loadsATable() {
    return byTable.isEmpty() || !byTable.keySet().containsAll(mapped);
  }

  /** Whether some table is owed all that the topics still have. */
  public boolean readsEverything() {
    return loadsATable() || byTable.containsValue(LogPositions.NONE);
  }

  /** How far each table has come, of those for which that is known. */
  public List<LogPositions> known() {
    return byTable.values().stream().filter(positions -> !positions.isEmpty()).toList();
  }

  boolean holds(TableName table, KafkaOffset position) {
    LogPositions reached = byTable.get(table);
    return reached != null && reached.covers(position);
  }

  /** Whether an earlier run has dealt with the message, whichever table it is for. */
  boolean isHeldByAll(KafkaOffset position) {
    return mapped.stream().allMatch(table -> holds(table, position));
  }
}
