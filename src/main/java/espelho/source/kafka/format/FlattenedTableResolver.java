package espelho.source.kafka.format;

import espelho.encode.bytes.BadMessageException;
import espelho.encode.json.JsonSlice;
import espelho.model.TableName;
import java.util.Optional;
import java.util.stream.Stream;

/** Finds a flattened message's table, from what it names itself and else from its topic's name. */
record FlattenedTableResolver(MessageTableResolver tables) {
  /** Empty if the message is to be skipped. */
  Optional<KafkaRowEncoder> tableOf(FlattenedMessage flat, DebeziumEvent event) {
    String table = flat.table();
    String schema = flat.schema();
    if (!table.isEmpty() && !schema.isEmpty()) {
      return tables.find(schema, table);
    }
    JsonSlice routedFrom = DebeziumEvent.routedFrom(event.key().payload());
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
        : ofUnnamedTable(flat, segments.length < 3);
  }

  /**
   * A topic's rows may name their tables in fields, which its tombstones cannot do. Skipping such a
   * tombstone could lose a delete.
   */
  private Optional<KafkaRowEncoder> ofUnnamedTable(FlattenedMessage flat, boolean topicNamesNone) {
    Optional<TableName> only = tables.onlyPossibleTable();
    if (flat.isTombstone() && topicNamesNone && only.isPresent()) {
      return tables.find(only.get().schema(), only.get().name());
    }
    throw BadMessageException.bySettings(
        (flat.isTombstone() ? "it is a tombstone without" : "it has no")
            + " __table, and its topic's name does not end in a mapped table's",
        "Add that table to tables, or remove the topic from topics. If the topic holds several tables, have the connector name them (add.headers=op,schema,table), and start over from a new snapshot.");
  }
}
