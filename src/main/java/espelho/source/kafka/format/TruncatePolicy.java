package espelho.source.kafka.format;

import espelho.encode.bytes.BadMessageException;
import espelho.model.KafkaOffset;
import espelho.model.SourceEvent;
import java.util.List;
import java.util.function.ToIntFunction;

/**
 * Accepts a Debezium truncate only if its order among the table's other changes is certain, that
 * is, if they all share its partition.
 *
 * @param partitionCount asks the brokers each time, as partitions can be added at any moment
 */
record TruncatePolicy(boolean skipped, List<String> topics, ToIntFunction<String> partitionCount) {
  List<SourceEvent> of(MessageEncoder table, KafkaOffset position) {
    if (skipped) {
      return List.of();
    }
    String topic = position.topic();
    if (topics.size() > 1
        && !topics.stream().filter(table::matchesTopicName).toList().equals(List.of(topic))) {
      throw rejection(table, "other topics of this pipeline may also hold changes to that table");
    }
    int partitions = partitionCount.applyAsInt(topic);
    if (partitions > 1) {
      throw rejection(table, "the topic has " + partitions + " partitions");
    }
    return List.of(new SourceEvent.Truncated(table.source(), position));
  }

  private static BadMessageException rejection(MessageEncoder table, String why) {
    return BadMessageException.bySettings(
        "it truncates %s, but %s, so nothing tells which rows came before it and which after"
            .formatted(table.source(), why),
        "Take a new snapshot into a topic of one partition and start over with a new group_id_suffix;"
            + " or, to keep the old rows, set truncates: skip under source.debezium.");
  }
}
