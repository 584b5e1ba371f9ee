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
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Converts one table's {@code before} and {@code after} images to flat JSON rows, and encodes them.
 * An update or delete must identify its row: the connector guarantees that only for its own key,
 * and the table's {@code primary_key} may differ.
 */
final class DebeziumRows {

  /** What the connector sends for unlogged text, numbers, a decimal's bytes and a UUID. */
  private static final Set<String> FILLERS =
      Set.of("", "0", "0.0", "AA==", "00000000-0000-0000-0000-000000000000");

  private final KafkaRowEncoder table;
  private final SourceKeyEncoder encoder;
  private final DebeziumValues values;
  private final UnavailableValuePlaceholder placeholder;

  DebeziumRows(KafkaRowEncoder table, DebeziumSettings settings) {
    this.table = table;
    encoder = new SourceKeyEncoder(table);
    values = new DebeziumValues(table.source(), settings, table.sourceTimeZone());
    placeholder = new UnavailableValuePlaceholder(settings.unavailableValuePlaceholder());
  }

  Change insert(Op op, DebeziumEvent event) {
    Change inserted = write(op, event, false);
    // A tombstone has only this key, and no row to show that it is not the primary_key.
    if (event.isFlattened() && event.key().payload().isScalar()) {
      requirePrimaryKey(event, "inserts into");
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
    if (!hasWholeKey(before)) {
      // Like a flat message, a flattened one need not have a key.
      if (!event.isFlattened() || event.key().payload().hasValue()) {
        requirePrimaryKey(event, "updates");
      }
      return List.of(updated);
    }
    if (hasSameKeyBytes(before, event.after().payload())) {
      return List.of(updated);
    }
    Change old = delete(event);
    return old.key().equals(updated.key())
        ? List.of(updated)
        : List.of(old, insert(Op.CREATE, event));
  }

  Change delete(DebeziumEvent event) {
    DecodedPart image = event.before();
    if (!hasWholeKey(image.payload())) {
      image = requirePrimaryKey(event, "deletes from");
    } else if (event.mayBeFromPostgres()) {
      requireNoFiller(image.payload(), event);
    }
    // With a message.key.columns beyond the replica identity, the message's key holds fillers too.
    boolean mayBeFilled =
        event.mayBeFromPostgres()
            && event.keyFields().stream()
                .anyMatch(field -> !table.isKey(field.name()) && FILLERS.contains(field.text()));
    return deleteBy(
            image, mayBeFilled ? List.of() : event.keyFields(), event.position(), event.millis())
        .orElseThrow();
  }

  /** Empty unless the image has the whole key. */
  Optional<Change> deleteBy(
      DecodedPart image, List<JsonSlice> sourceKey, KafkaOffset position, long millis) {
    List<JsonSlice> key = keyFields(image.payload());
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
    FlatJsonBuilder flat = new FlatJsonBuilder(after.payload().length() * 3 / 2);
    for (JsonSlice field : after.payload().children()) {
      if (!isAddedByFlattening(field, event)) {
        add(field, after, flat, mayBePartial);
      }
    }
    List<JsonSlice> added = encoder.addedFields(event.keyFields(), after.payload());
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

  private boolean hasSameKeyBytes(JsonSlice before, JsonSlice after) {
    for (JsonSlice field : before.children()) {
      if (table.isKey(field.name()) && !field.hasSameBytes(after.get(field.name()))) {
        return false;
      }
    }
    return true;
  }

  private List<JsonSlice> keyFields(JsonSlice image) {
    return image.children().stream()
        .filter(field -> field.hasValue() && table.isKey(field.name()))
        .toList();
  }

  private boolean hasWholeKey(JsonSlice image) {
    return keyFields(image).size() >= table.key().size();
  }

  /** The message key, in place of an incomplete {@code before}. It must be the primary_key. */
  private DecodedPart requirePrimaryKey(DebeziumEvent event, String verb) {
    DecodedPart key = event.key();
    if (event.keyFields().size() == table.key().size() && hasWholeKey(key.payload())) {
      return key;
    } else if (!event.isFlattened()) {
      throw BadMessageException.bySettings(
          "it %s %s, but its before lacks a column of primary_key and its key is not exactly those columns, so the old row could stay"
              .formatted(verb, table.source()),
          "Make primary_key the source's own key, or on a PostgreSQL source set REPLICA IDENTITY FULL and start over from a new snapshot.");
    } else if (isBarePrimaryKey(key.payload(), event.after().payload())) {
      return new DecodedPart(JsonSlice.objectOrMissing(table.keyObject(key.payload())), Map.of());
    }
    throw BadMessageException.bySettings(
        "it %s %s, but it is flattened and its key is not exactly the columns of primary_key, so the old row could stay"
            .formatted(verb, table.source()),
        "Make primary_key the source's own key, or have the connector send whole envelopes and start over from a new snapshot.");
  }

  /** Kafka Connect's ExtractField, often used with flattening, reduces a key to its one value. */
  private boolean isBarePrimaryKey(JsonSlice key, JsonSlice row) {
    return key.isScalar()
        && table.key().size() == 1
        && keyFields(row).stream().allMatch(field -> field.text().equals(key.text()));
  }

  /**
   * PostgreSQL logs only the replica identity of an old row, and the connector fills the other NOT
   * NULL columns with zero or empty text. A delete by those would miss its row.
   */
  private void requireNoFiller(JsonSlice before, DebeziumEvent event) {
    for (JsonSlice field : keyFields(before)) {
      if (FILLERS.contains(field.text()) && !event.key().payload().get(field.name()).exists()) {
        throw BadMessageException.bySettings(
            "it removes a row of %s by the field %s, which is not in its key and may hold the connector's filler for a value that PostgreSQL did not log"
                .formatted(table.source(), BadMessageException.printable(field.name())),
            "Make primary_key the source's own key, or set REPLICA IDENTITY FULL, list primary_key in the connector's message.key.columns and start over from a new snapshot.");
      }
    }
  }
}
