package espelho.source.kafka.format;

import espelho.config.DebeziumSettings;
import espelho.encode.bytes.BadMessageException;
import espelho.model.KafkaOffset;
import espelho.model.Op;
import espelho.model.SourceEvent;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Decides what each of Debezium's operations does to a table, for envelopes and flat rows alike.
 */
final class DebeziumChanges {
  private final DebeziumSettings settings;
  private final List<String> topics;
  private final TopicLookup lookup;
  private final Map<KafkaRowEncoder, DebeziumRows> rows = new HashMap<>();

  DebeziumChanges(DebeziumSettings settings, List<String> topics, TopicLookup lookup) {
    this.settings = settings;
    this.topics = topics;
    this.lookup = lookup;
  }

  List<SourceEvent> of(KafkaRowEncoder table, DebeziumEvent event) {
    DebeziumRows reader = rowsOf(table);
    return switch (event.op()) {
      case "r" -> List.of(reader.insert(snapshotOp(table, event), event));
      case "c" -> List.of(reader.insert(Op.CREATE, event));
      case "u" -> reader.update(event);
      case "d" -> List.of(reader.delete(event));
      case "t" -> settings.skipTruncates() ? List.of() : List.of(truncate(table, event.position()));
      default -> throw BadMessageException.byProducer("its op is none of r, c, u, d, t and m");
    };
  }

  DebeziumRows rowsOf(KafkaRowEncoder table) {
    return rows.computeIfAbsent(table, first -> new DebeziumRows(table, settings));
  }

  /**
   * An interrupted or repeated snapshot sends newer rows for existing keys, which READ would
   * ignore, so snapshot rows are upserts by default. A history table ignores no READ.
   */
  private Op snapshotOp(KafkaRowEncoder table, DebeziumEvent event) {
    return table.keepsHistory()
            || (settings.insertSnapshotRows() && !event.isFromIncrementalSnapshot())
        ? Op.READ
        : Op.CREATE;
  }

  /** A truncate's order among the table's changes is certain only if all share its partition. */
  private SourceEvent truncate(KafkaRowEncoder table, KafkaOffset position) {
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
        "Take a new snapshot into a topic of one partition and start over with a new group_id_suffix; or, to keep the old rows, set truncates: skip under source.debezium.");
  }
}
