package espelho.source.kafka.format;

import espelho.model.KafkaOffset;
import espelho.model.SourceEvent;
import java.util.List;
import java.util.function.ToIntFunction;

/**
 * Lets a truncate through only where its place among the table's other changes is certain: when
 * they all share its partition.
 *
 * @param partitionCount asks the brokers, as partitions can be added at any time
 */
record TruncatePolicy(boolean skipped, List<String> topics, ToIntFunction<String> partitionCount) {
  List<SourceEvent> of(MessageEncoder table, KafkaOffset position) {
    if (skipped) {
      return List.of();
    }
    String topic = position.topic();
    if (topics.size() > 1
        && !topics.stream().filter(table::givesNameTo).toList().equals(List.of(topic))) {
      throw refusal(table, "other topics of this pipeline may also hold changes to that table");
    }
    int partitions = partitionCount.applyAsInt(topic);
    if (partitions > 1) {
      throw refusal(table, "the topic has " + partitions + " partitions");
    }
    return List.of(new SourceEvent.Truncated(table.source(), position));
  }

  private static BadMessageException refusal(MessageEncoder table, String why) {
    return BadMessageException.bySettings(
        "it truncates "
            + table.source()
            + ", but "
            + why
            + ", so nothing tells which rows came before it and which after",
        "Take a new snapshot into a topic of one partition and start over with a new group_id_suffix;"
            + " or, to keep the old rows, set truncates: skip under source.debezium.");
  }
}
