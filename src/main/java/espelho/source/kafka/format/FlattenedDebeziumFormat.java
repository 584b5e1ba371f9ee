package espelho.source.kafka.format;

import espelho.config.KafkaEncoding;
import espelho.encode.bytes.BadMessageException;
import espelho.encode.json.JsonSlice;
import espelho.model.SourceEvent;
import espelho.source.kafka.decode.DecodedPart;
import espelho.source.kafka.decode.MessagePart;
import espelho.source.kafka.decode.PartDecoder;
import espelho.source.kafka.decode.PartDecoders;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** Reads Debezium's events after its ExtractNewRecordState has reduced them to their rows. */
final class FlattenedDebeziumFormat implements MessageFormat {
  /** {@code table} is empty if the message did not name it. */
  private record LastMessage(boolean deleted, byte @Nullable [] key, String table) {
    static final LastMessage NO_DELETE = new LastMessage(false, null, "");

    static LastMessage of(FlattenedMessage flat, String op) {
      return op.equals("d") ? new LastMessage(true, flat.message().key(), flat.table()) : NO_DELETE;
    }
  }

  private final FlattenedTableResolver tables;
  private final DebeziumChanges changes;
  private final TopicLookup lookup;
  private final PartDecoder values;
  private final PartDecoder keys;

  private final Map<TopicPartition, LastMessage> lastMessages = new HashMap<>();

  FlattenedDebeziumFormat(
      KafkaEncoding encoding,
      MessageTableResolver tables,
      DebeziumChanges changes,
      TopicLookup lookup) {
    this.tables = new FlattenedTableResolver(tables);
    this.changes = changes;
    this.lookup = lookup;
    values = PartDecoders.typed(encoding, MessagePart.ROW);
    keys = PartDecoders.typed(encoding, MessagePart.KEY);
  }

  @Override
  public List<SourceEvent> eventsOf(ReceivedMessage message) {
    TopicPartition partition = new TopicPartition(message.topic(), message.partition());
    LastMessage previous = lastMessages.put(partition, LastMessage.NO_DELETE);
    FlattenedMessage flat = decode(message);
    String op = flat.op();
    lastMessages.put(partition, LastMessage.of(flat, op));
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
    return tables.tableOf(flat, event).map(table -> changes.of(table, event)).orElse(List.of());
  }

  @Override
  public void partitionsAssigned() {
    lastMessages.clear();
  }

  private FlattenedMessage decode(ReceivedMessage message) {
    return new FlattenedMessage(message, values.read(message.value()));
  }

  /** The tombstone after a delete may name no table, and would be a second event in a history. */
  private boolean repeatsADelete(FlattenedMessage tombstone, @Nullable LastMessage known) {
    LastMessage last = known != null ? known : readPrevious(tombstone.message());
    return last.deleted
        && Arrays.equals(last.key, tombstone.message().key())
        && (tombstone.table().isEmpty() || tombstone.table().equals(last.table));
  }

  private LastMessage readPrevious(ReceivedMessage message) {
    try {
      return message
          .previous(lookup)
          .map(this::decode)
          .map(flat -> LastMessage.of(flat, flat.op()))
          .orElse(LastMessage.NO_DELETE);
    } catch (BadMessageException unreadable) {
      return LastMessage.NO_DELETE;
    }
  }
}
