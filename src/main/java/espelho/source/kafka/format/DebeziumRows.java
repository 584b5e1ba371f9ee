package espelho.source.kafka.format;

import espelho.config.DebeziumSettings;
import espelho.encode.bytes.BadMessageException;
import espelho.encode.json.FlatJsonBuilder;
import espelho.encode.json.JsonSlice;
import espelho.model.Change;
import espelho.model.KafkaOffset;
import espelho.model.Op;
import espelho.model.SourceEvent;
import espelho.model.TargetColumn;
import espelho.source.kafka.decode.ConnectType;
import espelho.source.kafka.decode.DebeziumValues;
import espelho.source.kafka.decode.DecodedPart;
import espelho.source.kafka.decode.UnavailableValuePlaceholder;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Converts one table's {@code before} and {@code after} images to flat JSON rows, and encodes them.
 */
final class DebeziumRows {

  private final KafkaRowEncoder table;
  private final DebeziumKeyCheck keys;
  private final SourceKeyEncoder encoder;
  private final DebeziumValues values;
  private final SchemaChangeLog schemas;
  private final UnavailableValuePlaceholder placeholder;

  DebeziumRows(KafkaRowEncoder table, DebeziumSettings settings) {
    this.table = table;
    keys = new DebeziumKeyCheck(table);
    schemas = new SchemaChangeLog(table.source());
    encoder = new SourceKeyEncoder(table);
    values = new DebeziumValues(table.source(), settings, table.sourceTimeZone());
    placeholder = new UnavailableValuePlaceholder(settings.unavailableValuePlaceholder());
  }

  Change insert(Op op, DebeziumEvent event) {
    Change inserted = write(op, event, false);
    // A tombstone has only this key, and no row to show that it is not the primary_key.
    if (event.isFlattened() && event.key().payload().isScalar()) {
      keys.requirePrimaryKey(event, "inserts into");
    }
    return inserted;
  }

  /**
   * Debezium sends a change of its own key as a delete and an insert. A change of a different
   * {@code primary_key} arrives as an update, and is split here.
   */
  List<SourceEvent> update(DebeziumEvent event) {
    // A history row is always new, so it has no old value to keep for an unavailable one.
    Change updated = write(Op.UPDATE, event, !table.keepsHistory());
    JsonSlice before = event.before().payload();
    if (!keys.hasWholeKey(before)) {
      // Like a flat message, a flattened one need not have a key.
      if (!event.isFlattened() || event.key().payload().hasValue()) {
        keys.requirePrimaryKey(event, "updates");
      }
      return List.of(updated);
    }
    if (keys.hasSameKeyBytes(before, event.after().payload())) {
      return List.of(updated);
    }
    Change old = delete(event);
    return old.key().equals(updated.key())
        ? List.of(updated)
        : List.of(old, insert(Op.CREATE, event));
  }

  Change delete(DebeziumEvent event) {
    DecodedPart image = event.before();
    if (!keys.hasWholeKey(image.payload())) {
      image = keys.requirePrimaryKey(event, "deletes from");
    } else if (event.mayBeFromPostgres()) {
      keys.requireNoFiller(image.payload(), event);
    }
    return deleteBy(
            image,
            keys.mayHaveFilledSourceKey(event) || !event.keepsKey() ? List.of() : event.keyFields(),
            event.position(),
            event.millis())
        .orElseThrow();
  }

  /** Empty unless the image has the whole key. */
  Optional<Change> deleteBy(
      DecodedPart image, List<JsonSlice> sourceKey, KafkaOffset position, long millis) {
    List<JsonSlice> key = keys.keyFields(image.payload());
    if (key.size() < table.key().size()) {
      return Optional.empty();
    }
    FlatJsonBuilder flat = new FlatJsonBuilder(64);
    List<JsonSlice> added = encoder.addedFields(sourceKey, image.payload());
    Stream.concat(key.stream(), added.stream()).forEach(field -> add(field, image, flat, false));
    return Optional.of(encoder.encode(Op.DELETE, flat.finish(), added, position, millis));
  }

  private Change write(Op op, DebeziumEvent event, boolean mayBePartial) {
    DecodedPart after = event.after();
    if (!after.payload().isObject()) {
      throw BadMessageException.byProducer(
          "it writes to "
              + table.source()
              + (event.isFlattened() ? " and has no row" : " and has no row in after"));
    }
    schemas.observe(after.columns(), event.position());
    FlatJsonBuilder flat = new FlatJsonBuilder(after.payload().length() * 3 / 2);
    for (JsonSlice field : after.payload().children()) {
      if (!isAddedByFlattening(field, event)) {
        add(field, after, flat, mayBePartial);
      }
    }
    List<JsonSlice> added = encoder.addedFields(event.keyFields(), after.payload());
    if (!added.isEmpty() && !event.keepsKey()) {
      added = List.of();
    }
    return encoder.encode(op, flat.finish(), added, event.position(), event.millis());
  }

  /** Such a field is not the source's, so it does not count as dropped. */
  private boolean isAddedByFlattening(JsonSlice field, DebeziumEvent event) {
    return event.isFlattened()
        && field.name().startsWith(FlattenedMessage.PREFIX)
        && table.columnOf(field.name()).isEmpty();
  }

  private void add(JsonSlice field, DecodedPart image, FlatJsonBuilder flat, boolean mayBeLeftOut) {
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
}
