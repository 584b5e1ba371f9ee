package espelho.source.kafka.format;

import espelho.config.TransformSettings;
import espelho.encode.bytes.BadMessageException;
import espelho.encode.json.JsonSlice;
import espelho.model.Op;
import espelho.model.SourceEvent;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Reads any JSON message, finding its parts where the {@code transform} settings say. */
final class TransformFormat implements MessageFormat {
  private final TransformSettings.Tombstones tombstones;
  private final MessageTableResolver tables;
  private final MessagePartSelector op;
  private final MessagePartSelector schema;
  private final MessagePartSelector table;
  private final Optional<MessagePartSelector> key;
  private final Optional<MessagePartSelector> row;

  TransformFormat(TransformSettings settings, MessageTableResolver tables) {
    this.tables = tables;
    tombstones = settings.tombstones();
    op = new MessagePartSelector("op", settings.op());
    schema = new MessagePartSelector("schema", settings.schema());
    table = new MessagePartSelector("table", settings.table());
    key = Optional.ofNullable(settings.key()).map(part -> new MessagePartSelector("key", part));
    row = Optional.ofNullable(settings.row()).map(part -> new MessagePartSelector("row", part));
  }

  @Override
  public List<SourceEvent> eventsOf(ReceivedMessage message) {
    MessagePartSelector.ParsedMessage parsed = new MessagePartSelector.ParsedMessage(message);
    boolean tombstone = message.isTombstone();
    String code =
        switch (tombstone ? tombstones : TransformSettings.Tombstones.BY_OP) {
          case BY_OP -> op.text(parsed);
          case DELETE -> "d";
          case SKIP -> TransformSettings.SKIP;
        };
    if (code.equals(TransformSettings.SKIP)) {
      return List.of();
    }
    Optional<KafkaRowEncoder> mapped = tables.find(schema.text(parsed), table.text(parsed));
    if (mapped.isEmpty()) {
      return List.of();
    }
    Op effect = FlatFormat.op(code.length() == 1 ? code.charAt(0) : 0);
    if (effect == null) {
      throw BadMessageException.bySettings(
          "its op is none of r, c, u and d",
          "Translate it under transform.op.values, to one of those or to skip.");
    }
    byte[] rowJson = row.isEmpty() ? message.value() : rowOf(row.get().json(parsed));
    if (tombstone && effect != Op.DELETE && (rowJson == null || rowJson.length == 0)) {
      throw BadMessageException.bySettings(
          "it has no value, so it writes to " + mapped.get().source() + " and has no row",
          "Set transform.tombstones to delete or skip.");
    }
    byte[] keyJson =
        key.isEmpty()
            ? ownKey(message.key(), rowJson, mapped.get())
            : keyOf(key.get().json(parsed), mapped.get());
    return List.of(
        mapped.get().encodeMessage(effect, keyJson, rowJson, message.position(), message.millis()));
  }

  /**
   * The message's own key. A scalar key is used only if the row lacks the key column, since
   * otherwise it may exist only to choose the partition.
   */
  private static byte @Nullable [] ownKey(
      byte @Nullable [] key, byte @Nullable [] row, KafkaRowEncoder table) {
    if (key == null || KafkaRowEncoder.isObject(key) || table.key().size() > 1) {
      return key;
    }
    boolean inRow =
        row != null
            && JsonSlice.objectOrMissing(row).children().stream()
                .anyMatch(field -> field.hasValue() && table.isKey(field.name()));
    return inRow ? key : keyOf(MessagePartSelector.jsonOrText(key), table);
  }

  /** Wraps a scalar in an object, as the value of the table's single key column. */
  private static byte @Nullable [] keyOf(JsonSlice found, KafkaRowEncoder table) {
    if (!found.isScalar()) {
      return found.hasValue() ? found.toBytes() : null;
    }
    if (table.key().size() > 1) {
      throw BadMessageException.bySettings(
          "its key is a single value, but the primary_key of %s has several columns"
              .formatted(table.source()),
          "Point transform.key at an object that has them all.");
    }
    FlatJsonBuilder wrapped = new FlatJsonBuilder(64);
    wrapped.field(table.fieldFor(table.key().get(0))).copy(found);
    return wrapped.finish();
  }

  /** Some producers put the row in a string, as JSON text. */
  private static byte @Nullable [] rowOf(JsonSlice found) {
    if (!found.hasValue()) {
      return null;
    }
    return found.isString() ? KafkaRowEncoder.rowBytes(found.text()) : found.toBytes();
  }
}
