package espelho.source.kafka.format;

import espelho.config.DebeziumSettings;
import espelho.encode.bytes.BadMessageException;
import espelho.encode.json.JsonSlice;
import espelho.model.KafkaOffset;
import espelho.model.Op;
import espelho.model.SourceEvent;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.ToIntFunction;
import org.jspecify.annotations.Nullable;

/** Reads Debezium's JSON envelope, with or without its schema part. */
final class DebeziumFormat implements MessageFormat {
  private final DebeziumSettings settings;
  private final MessageTableResolver tables;
  private final List<String> topics;
  private final ToIntFunction<String> partitionCount;
  private final ConnectEnvelopeParser values = new ConnectEnvelopeParser("value");
  private final ConnectEnvelopeParser keys = new ConnectEnvelopeParser("key");
  private final Map<KafkaRowEncoder, DebeziumRows> rows = new HashMap<>();

  /** For each partition, the key of the last delete, until its tombstone arrives. */
  private final Map<String, byte @Nullable []> justDeleted = new HashMap<>();

  /** {@code partitionCount} asks the brokers each time, since a topic can grow at any moment. */
  DebeziumFormat(
      DebeziumSettings settings,
      MessageTableResolver tables,
      List<String> topics,
      ToIntFunction<String> partitionCount) {
    this.settings = settings;
    this.tables = tables;
    this.topics = topics;
    this.partitionCount = partitionCount;
  }

  @Override
  public List<SourceEvent> eventsOf(ReceivedMessage message) {
    KafkaOffset position = message.position();
    ConnectEnvelopeParser.Document value = values.read(message.value());
    JsonSlice envelope = value.payload();
    if (!envelope.hasValue()) {
      return tombstone(message);
    }
    String op = envelope.get("op").text();
    if (op.equals("m") || (op.isEmpty() && isMetadataEvent(envelope))) {
      return List.of();
    }
    JsonSlice source = envelope.get("source");
    // MySQL has no schemas, so the database name is used instead.
    JsonSlice schema = source.get("schema").hasValue() ? source.get("schema") : source.get("db");
    if (op.isEmpty() || !schema.isString() || !source.get("table").isString()) {
      throw new BadMessageException(
          "it is not a Debezium change event, with op and a source that names a table",
          "If the connector flattens its events, read them with format: custom.");
    }
    Optional<KafkaRowEncoder> table = tables.find(schema.text(), source.get("table").text());
    if (table.isEmpty()) {
      return List.of();
    }
    JsonSlice committed = source.get("ts_ms");
    long millis =
        committed.isInteger() && committed.length() < 19
            ? Long.parseLong(committed.text())
            : message.millis();
    DebeziumRows.Event event =
        new DebeziumRows.Event(
            value, () -> keys.read(message.key()), position, Math.max(0, millis));
    DebeziumRows reader = rowsOf(table.get());
    return switch (op) {
      case "r" -> List.of(reader.insert(snapshotOp(table.get(), source), event));
      case "c" -> List.of(reader.insert(Op.CREATE, event));
      case "u" -> reader.update(event);
      case "d" -> {
        justDeleted.put(position.log(), message.key());
        yield List.of(reader.delete(event));
      }
      case "t" -> settings.skipTruncates() ? List.of() : List.of(truncate(table.get(), position));
      default -> throw BadMessageException.byProducer("its op is none of r, c, u, d, t and m");
    };
  }

  /**
   * An interrupted or repeated snapshot sends newer rows for existing keys, which READ would
   * ignore, so snapshot rows are upserts by default. A history table ignores no READ.
   */
  private Op snapshotOp(KafkaRowEncoder table, JsonSlice source) {
    return table.keepsHistory()
            || (settings.insertSnapshotRows()
                && !source.get("snapshot").text().equals("incremental"))
        ? Op.READ
        : Op.CREATE;
  }

  /**
   * A tombstone duplicates the preceding delete, unless compaction has removed that delete. The two
   * cases cannot always be told apart, so history tables, where a duplicate would be a second
   * event, ignore tombstones.
   */
  private List<SourceEvent> tombstone(ReceivedMessage message) {
    KafkaOffset position = message.position();
    if (message.key() == null || Arrays.equals(justDeleted.remove(position.log()), message.key())) {
      return List.of();
    }
    ConnectEnvelopeParser.Document key = keys.read(message.key());
    JsonSlice routedFrom = key.payload().get(DebeziumRows.ROUTED_FROM);
    return tables
        .ofTopic(routedFrom.isString() ? routedFrom.text() : message.topic())
        .filter(table -> !table.keepsHistory())
        .flatMap(table -> rowsOf(table).deleteBy(key, position, message.millis()))
        .<List<SourceEvent>>map(List::of)
        .orElse(List.of());
  }

  /** A truncate's order among the table's changes is certain only if all share its partition. */
  private SourceEvent truncate(KafkaRowEncoder table, KafkaOffset position) {
    String topic = position.topic();
    String doubt = "other topics of this pipeline may also hold changes to that table";
    if (topics.size() <= 1
        || topics.stream().filter(table::matchesTopicName).toList().equals(List.of(topic))) {
      int partitions = partitionCount.applyAsInt(topic);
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

  /** A heartbeat, a transaction's beginning or end, or a schema change. */
  private static boolean isMetadataEvent(JsonSlice payload) {
    return (payload.children().size() == 1 && payload.get("ts_ms").exists())
        || (payload.get("event_count").exists()
            && Set.of("BEGIN", "END").contains(payload.get("status").text()))
        || (payload.get("source").isObject()
            && (payload.get("ddl").exists() || payload.get("tableChanges").exists()));
  }

  private DebeziumRows rowsOf(KafkaRowEncoder table) {
    return rows.computeIfAbsent(table, first -> new DebeziumRows(table, settings));
  }
}
