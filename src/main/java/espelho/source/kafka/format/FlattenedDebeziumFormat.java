package espelho.source.kafka.format;

import espelho.config.KafkaEncoding;
import espelho.encode.bytes.BadMessageException;
import espelho.encode.json.JsonSlice;
import espelho.model.SourceEvent;
import espelho.model.TableName;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** Reads Debezium's events after its ExtractNewRecordState has reduced them to their rows. */
final class FlattenedDebeziumFormat implements MessageFormat {
  /** {@code table} is empty if the message did not name it. */
  private record Deleted(byte @Nullable [] key, String table) {}

  private final MessageTableResolver tables;
  private final DebeziumChanges changes;
  private final TopicLookup lookup;
  private final PartDecoder values;
  private final PartDecoder keys;

  /** What each partition's last message deleted. It has no entry until a message has been read. */
  private final Map<TopicPartition, Optional<Deleted>> lastDeleted = new HashMap<>();

  FlattenedDebeziumFormat(
      KafkaEncoding encoding,
      MessageTableResolver tables,
      DebeziumChanges changes,
      TopicLookup lookup) {
    this.tables = tables;
    this.changes = changes;
    this.lookup = lookup;
    values = PartDecoders.typed(encoding, MessagePart.ROW);
    keys = PartDecoders.typed(encoding, MessagePart.KEY);
  }

  @Override
  public List<SourceEvent> eventsOf(ReceivedMessage message) {
    TopicPartition partition = new TopicPartition(message.topic(), message.partition());
    Optional<Deleted> previous = lastDeleted.put(partition, Optional.empty());
    FlattenedMessage flat = decode(message);
    String op = flat.op();
    lastDeleted.put(partition, deletedBy(flat, op));
    if (op.equals("m") || (flat.isTombstone() && repeatsADelete(flat, previous))) {
      return List.of();
    }
    if (flat.isEnvelope()) {
      throw BadMessageException.bySettings(
          "it is a whole Debezium envelope, not a flattened row",
          "Remove flattened from source.debezium.");
    }
    boolean deletes = op.equals("d");
    DebeziumEvent.Content content =
        new DebeziumEvent.Content(
            op,
            deletes ? flat.row() : DecodedPart.MISSING,
            deletes ? DecodedPart.MISSING : flat.row(),
            JsonSlice.MISSING);
    DebeziumEvent event = new DebeziumEvent(message, keys, content, flat.commitMillis());
    return tableOf(flat, event).map(table -> changes.of(table, event)).orElse(List.of());
  }

  @Override
  public void partitionsAssigned() {
    lastDeleted.clear();
  }

  private FlattenedMessage decode(ReceivedMessage message) {
    return new FlattenedMessage(message, values.read(message.value()));
  }

  private static Optional<Deleted> deletedBy(FlattenedMessage flat, String op) {
    return op.equals("d")
        ? Optional.of(new Deleted(flat.message().key(), flat.table()))
        : Optional.empty();
  }

  /** The tombstone after a delete may name no table, and would be a second event in a history. */
  @SuppressWarnings("NullableOptional")
  private boolean repeatsADelete(FlattenedMessage tombstone, @Nullable Optional<Deleted> previous) {
    return (previous != null ? previous : readPrevious(tombstone.message()))
        .filter(deleted -> Arrays.equals(deleted.key, tombstone.message().key()))
        .filter(deleted -> tombstone.table().isEmpty() || tombstone.table().equals(deleted.table))
        .isPresent();
  }

  private Optional<Deleted> readPrevious(ReceivedMessage message) {
    try {
      return message.previous(lookup).map(this::decode).flatMap(flat -> deletedBy(flat, flat.op()));
    } catch (BadMessageException unreadable) {
      return Optional.empty();
    }
  }

  /** Empty if the message is to be skipped. */
  private Optional<KafkaRowEncoder> tableOf(FlattenedMessage flat, DebeziumEvent event) {
    String table = flat.table();
    String schema = flat.schema();
    if (!table.isEmpty() && !schema.isEmpty()) {
      return tables.find(schema, table);
    }
    JsonSlice routedFrom = event.key().payload().get(DebeziumEvent.ROUTED_FROM);
    String topic = routedFrom.isString() ? routedFrom.text() : flat.message().topic();
    Optional<TableName> named =
        tables
            .namedByTopic(topic)
            .filter(name -> table.isEmpty() || table.equalsIgnoreCase(name.name()))
            .filter(name -> schema.isEmpty() || schema.equalsIgnoreCase(name.schema()));
    if (named.isPresent()) {
      return tables.find(named.get().schema(), named.get().name());
    }
    if (table.isEmpty() && DebeziumEvent.isMetadata(flat.row().payload())) {
      return Optional.empty();
    }
    // Debezium names a topic prefix.schema.table, and a router may leave only the end of that.
    String[] segments = topic.split("\\.", -1);
    String name = table.isEmpty() ? segments[segments.length - 1] : table;
    boolean inTopic = segments.length > 1 && segments[segments.length - 1].equalsIgnoreCase(name);
    String inSchema =
        Stream.of(schema, inTopic ? segments[segments.length - 2] : "", flat.database())
            .filter(candidate -> !candidate.isEmpty())
            .findFirst()
            .orElse(MessageTableResolver.ANY_SCHEMA);
    boolean skippable = tables.skipsUnmapped() && (routedFrom.isString() || !flat.isTombstone());
    return !table.isEmpty() || skippable || tables.isMapped(inSchema, name)
        ? tables.find(inSchema, name)
        : ofUnnamedTable(flat);
  }

  /**
   * A topic's rows may name their tables in fields, which its tombstones cannot do. Skipping such a
   * tombstone could lose a delete.
   */
  private Optional<KafkaRowEncoder> ofUnnamedTable(FlattenedMessage flat) {
    Optional<TableName> only = tables.onlyPossibleTable();
    if (flat.isTombstone() && only.isPresent()) {
      return tables.find(only.get().schema(), only.get().name());
    }
    throw BadMessageException.bySettings(
        "it has no __table, and its topic's name does not end in a mapped table's",
        "Add that table to tables, or remove the topic from topics. If the topic holds several tables, have the connector name them (add.headers=op,schema,table), and start over from a new snapshot.");
  }
}
