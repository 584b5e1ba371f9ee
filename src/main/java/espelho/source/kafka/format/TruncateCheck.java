package espelho.source.kafka.format;

import espelho.encode.bytes.BadMessageException;
import espelho.model.KafkaOffset;
import espelho.model.SourceEvent;
import java.util.List;

/** A truncate's order among its table's changes is certain only if all share its partition. */
record TruncateCheck(List<String> topics, TopicLookup lookup) {

  /** {@code howToSkip} completes the remedy "to keep the old rows, ...". */
  SourceEvent eventFor(KafkaRowEncoder table, KafkaOffset position, String howToSkip) {
    String topic = position.topic();
    String doubt = "other topics of this pipeline may also hold changes to that table";
    if (topics.size() <= 1
        || topics.stream().filter(table::matchesTopicName).toList().equals(List.of(topic))) {
      int partitions = lookup.partitionCount(topic);
      if (partitions <= 1) {
        return new SourceEvent.Truncated(table.source(), position);
      }
      doubt = "the topic has " + partitions + " partitions";
    }
    throw BadMessageException.bySettings(
        "it truncates %s, but %s, so nothing tells which rows came before it and which after"
            .formatted(table.source(), doubt),
        "Take a new snapshot into a topic of one partition and start over with a new group_id_suffix; or, to keep the old rows, %s."
            .formatted(howToSkip));
  }
}
