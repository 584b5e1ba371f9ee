package espelho.source.kafka.format;

import espelho.config.DebeziumSettings;
import espelho.encode.bytes.BadMessageException;
import espelho.encode.json.JsonSlice;
import espelho.model.Change;
import espelho.model.KafkaOffset;
import espelho.model.Op;
import espelho.model.SourceEvent;
import espelho.model.TargetColumn;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * Converts one table's {@code before} and {@code after} images to flat JSON rows, and encodes them.
 */
final class DebeziumRows {
  record Event(ConnectJson.Document value, KafkaOffset position, long millis) {
    ConnectJson.Document image(String name) {
      return new ConnectJson.Document(value.payload().get(name), value.columns());
    }

    boolean isFromPostgres() {
      return value.payload().get("source").get("connector").text().equals("postgresql");
    }
  }

  private final MessageEncoder table;
  private final DebeziumKeys keys;
  private final DebeziumValues values;
  private final UnavailableValuePlaceholder placeholder;

  DebeziumRows(MessageEncoder table, DebeziumSettings settings) {
    this.table = table;
    keys = new DebeziumKeys(table);
    values = new DebeziumValues(table.source(), settings, table.sourceTimeZone());
    placeholder = new UnavailableValuePlaceholder(settings.unavailableValuePlaceholder());
  }

  Change insert(Op op, Event event) {
    return write(op, event, false);
  }

  /**
   * Debezium sends a change of its own key as a delete and an insert. A change of a different
   * {@code primary_key} arrives as an update, and is split here.
   */
  List<SourceEvent> update(Event event, Supplier<ConnectJson.Document> key) {
    // A history row is always new, so it has no old value to keep for an unavailable one.
    Change updated = write(Op.UPDATE, event, !table.keepsHistory());
    JsonSlice before = event.image("before").payload();
    if (!keys.isCompleteIn(before)) {
      keys.requirePrimaryKey(key, "updates");
      return List.of(updated);
    }
    if (hasSameKeyBytes(before, event.image("after").payload())) {
      return List.of(updated);
    }
    Change old = delete(event, key);
    return old.key().equals(updated.key())
        ? List.of(updated)
        : List.of(old, insert(Op.CREATE, event));
  }

  Change delete(Event event, Supplier<ConnectJson.Document> key) {
    ConnectJson.Document image = event.image("before");
    if (!keys.isCompleteIn(image.payload())) {
      image = keys.requirePrimaryKey(key, "deletes from");
    } else if (event.isFromPostgres()) {
      keys.requireNoFiller(image.payload(), key);
    }
    return deleteBy(image, event.position(), event.millis()).orElseThrow();
  }

  /** Empty unless the image has the whole key. */
  Optional<Change> deleteBy(ConnectJson.Document image, KafkaOffset position, long millis) {
    List<JsonSlice> key = keys.fieldsIn(image.payload());
    if (key.size() < table.key().size()) {
      return Optional.empty();
    }
    FlatJsonBuilder flat = new FlatJsonBuilder(64);
    key.forEach(field -> add(field, image, flat, false));
    return Optional.of(table.encodeMessage(Op.DELETE, flat.finish(), null, position, millis));
  }

  private Change write(Op op, Event event, boolean mayBePartial) {
    ConnectJson.Document after = event.image("after");
    if (!after.payload().isObject()) {
      throw BadMessageException.byProducer(
          "it writes to " + table.source() + " and has no row in after");
    }
    FlatJsonBuilder flat = new FlatJsonBuilder(after.payload().length() * 3 / 2);
    for (JsonSlice field : after.payload().children()) {
      add(field, after, flat, mayBePartial);
    }
    return table.encodeMessage(op, null, flat.finish(), event.position(), event.millis());
  }

  private void add(
      JsonSlice field, ConnectJson.Document image, FlatJsonBuilder flat, boolean mayBeLeftOut) {
    Optional<TargetColumn> column = table.columnOf(field.name());
    if (column.isEmpty() || !field.hasValue()) {
      // An unmapped field is passed on as null, so that the encoder logs and counts it.
      flat.field(field.name()).literal("null");
    } else if (!placeholder.matches(field)) {
      ConnectType type = image.columns().getOrDefault(field.name(), ConnectType.UNKNOWN);
      values.write(field, type, column.get().type(), flat.field(field.name()));
    } else if (!mayBeLeftOut) {
      throw new BadMessageException(
          "it makes a new row of %s, but the field %s holds the placeholder for an unavailable value, as happens when a row's key changes, and to any update in mode history"
              .formatted(table.source(), BadMessageException.printable(field.name())),
          "Have the connector send the value (REPLICA IDENTITY FULL, or its reselect post processor),"
              + " then take a new snapshot and start over; or list the field under exclude_columns.");
    }
  }

  private boolean hasSameKeyBytes(JsonSlice before, JsonSlice after) {
    for (JsonSlice field : before.children()) {
      if (table.isKey(field.name()) && !field.hasSameBytes(after.get(field.name()))) {
        return false;
      }
    }
    return true;
  }
}
