package espelho.source.kafka.format;

import espelho.config.DebeziumSettings;
import espelho.model.KafkaOffset;
import espelho.model.Op;
import espelho.model.SourceEvent;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/** Debezium's JSON envelope, with or without its schema part. */
final class DebeziumFormat implements MessageFormat {
  private final DebeziumSettings settings;
  private final MessageRouter tables;
  private final TruncatePolicy truncates;
  private final ConnectJson values = ConnectJson.forValues();
  private final ConnectJson keys = ConnectJson.forKeys();
  private final Map<MessageEncoder, DebeziumRows> rows = new HashMap<>();

  /** Per partition, the key of a delete whose tombstone has yet to come. */
  private final Map<String, byte @Nullable []> justDeleted = new HashMap<>();

  DebeziumFormat(DebeziumSettings settings, MessageRouter tables, TruncatePolicy truncates) {
    this.settings = settings;
    this.tables = tables;
    this.truncates = truncates;
  }

  @Override
  public List<SourceEvent> eventsOf(ConsumerRecord<byte[], byte[]> message, KafkaOffset position) {
    ConnectJson.Document value = values.read(message.value());
    JsonSlice envelope = value.payload();
    if (!envelope.hasValue()) {
      return tombstone(message, position);
    }
    String op = envelope.get("op").text();
    if (op.equals("m") || (op.isEmpty() && isBookkeeping(envelope))) {
      return List.of();
    }
    JsonSlice source = envelope.get("source");
    // MySQL has no schemas: its databases take their place.
    JsonSlice schema = source.get("schema").hasValue() ? source.get("schema") : source.get("db");
    if (op.isEmpty() || !schema.isString() || !source.get("table").isString()) {
      throw new BadMessageException(
          "it is not a Debezium change event, with op and a source that names a table",
          "If the connector flattens its events, read them with format: custom.");
    }
    Optional<MessageEncoder> table = tables.find(schema.text(), source.get("table").text());
    if (table.isEmpty()) {
      return List.of();
    }
    JsonSlice committed = source.get("ts_ms");
    long millis =
        committed.isInteger() && committed.length() < 19
            ? Long.parseLong(committed.text())
            : message.timestamp();
    DebeziumRows.Event event = new DebeziumRows.Event(value, position, Math.max(0, millis));
    DebeziumRows reader = rowsOf(table.get());
    return switch (op) {
      case "r" -> List.of(reader.insert(snapshotOp(table.get(), source), event));
      case "c" -> List.of(reader.insert(Op.CREATE, event));
      case "u" -> reader.update(event, () -> keys.read(message.key()));
      case "d" -> {
        justDeleted.put(position.log(), message.key());
        yield List.of(reader.delete(event, () -> keys.read(message.key())));
      }
      case "t" -> truncates.of(table.get(), position);
      default ->
          throw new BadMessageException(
              "its op is none of r, c, u, d, t and m", "Correct its producer.");
    };
  }

  /**
   * A snapshot that is interrupted or asked for again sends newer rows for keys that are already
   * there, and a load would ignore those. A history ignores nothing.
   */
  private Op snapshotOp(MessageEncoder table, JsonSlice source) {
    return table.keepsHistory()
            || (settings.insertSnapshotRows()
                && !source.get("snapshot").text().equals("incremental"))
        ? Op.READ
        : Op.CREATE;
  }

  /**
   * A tombstone only repeats the delete before it, unless compaction has taken that delete away.
   * The two cannot always be told apart, and in a history a repeat would be a second event.
   */
  private List<SourceEvent> tombstone(
      ConsumerRecord<byte[], byte[]> message, KafkaOffset position) {
    if (message.key() == null || Arrays.equals(justDeleted.remove(position.log()), message.key())) {
      return List.of();
    }
    ConnectJson.Document key = keys.read(message.key());
    JsonSlice routedFrom = key.payload().get(DebeziumKeys.ROUTED_FROM);
    return tables
        .ofTopic(routedFrom.isString() ? routedFrom.text() : message.topic())
        .filter(table -> !table.keepsHistory())
        .flatMap(table -> rowsOf(table).deleteBy(key, position, Math.max(0, message.timestamp())))
        .<List<SourceEvent>>map(List::of)
        .orElse(List.of());
  }

  /** A heartbeat, a transaction's beginning or end, or a schema change. */
  private static boolean isBookkeeping(JsonSlice payload) {
    return (payload.children().size() == 1 && payload.get("ts_ms").exists())
        || (payload.get("event_count").exists()
            && Set.of("BEGIN", "END").contains(payload.get("status").text()))
        || (payload.get("source").isObject()
            && (payload.get("ddl").exists() || payload.get("tableChanges").exists()));
  }

  private DebeziumRows rowsOf(MessageEncoder table) {
    return rows.computeIfAbsent(table, first -> new DebeziumRows(table, settings));
  }
}
