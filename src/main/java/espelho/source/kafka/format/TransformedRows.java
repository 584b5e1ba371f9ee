package espelho.source.kafka.format;

import espelho.encode.bytes.BadMessageException;
import espelho.encode.json.JsonSlice;
import espelho.model.Change;
import espelho.model.Op;
import espelho.model.RowKey;
import espelho.model.SourceEvent;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Pairs the row or rows that a transform has found in one message with their keys. */
record TransformedRows(KafkaRowEncoder table, Op op, ReceivedMessage message) {

  /**
   * @param rows an object, or an array of them
   * @param key null for the message's own
   * @param before the old values of each row; may be missing
   */
  List<SourceEvent> eventsOf(byte @Nullable [] rows, @Nullable JsonSlice key, JsonSlice before) {
    List<byte @Nullable []> each =
        rows != null && KafkaRowEncoder.startsWith('[', rows)
            ? elementsOf(rows)
            : Collections.singletonList(rows);
    // PHP writes an empty object as an empty array, and a delete needs only its key.
    if (each.isEmpty()
        && op == Op.DELETE
        && namesOneRow(key == null ? MessagePartSelector.jsonOrText(message.key()) : key)) {
      each = Collections.singletonList(null);
    }
    List<JsonSlice> olds = onePerRow("before", before, each.size());
    List<JsonSlice> keys = key == null ? List.of() : onePerRow("key", key, each.size());
    List<SourceEvent> events = new ArrayList<>();
    Set<RowKey> moved = new HashSet<>();

    for (int index = 0; index < each.size(); index++) {
      byte[] row = each.get(index);
      byte[] rowKey;
      if (key != null) {
        rowKey = keyOf(keys.get(index));
      } else {
        // One key cannot name several rows, so there it only chooses the partition.
        rowKey = each.size() == 1 ? ownKey(row) : null;
      }
      Optional<Change> vacated = deleteOldKey(olds.get(index), row);
      if (vacated.isPresent() && moved.contains(vacated.get().key())) {
        throw BadMessageException.byProducer(
            "a row leaves a key that an earlier row has taken, which could be one row changing twice or two rows trading keys");
      }
      vacated.ifPresent(events::add);
      // The message's key may be the old one.
      Change written = vacated.isPresent() ? encode(Op.CREATE, null, row) : encode(op, rowKey, row);
      events.add(written);
      vacated.ifPresent(left -> moved.add(written.key()));
    }

    return events;
  }

  private boolean namesOneRow(JsonSlice key) {
    return key.isScalar()
        ? table.key().size() == 1
        : key.children().stream().filter(field -> table.isKey(field.name())).count()
            == table.key().size();
  }

  /** The JSON of a row. Some producers put it in a string. */
  static byte @Nullable [] jsonIn(JsonSlice found) {
    if (!found.hasValue()) {
      return null;
    }
    return found.isString() ? KafkaRowEncoder.rowBytes(found.text()) : found.toBytes();
  }

  private static List<byte @Nullable []> elementsOf(byte[] array) {
    List<byte @Nullable []> rows = new ArrayList<>();
    for (JsonSlice element : JsonSlice.parse(array, "row").children()) {
      rows.add(jsonIn(element));
    }
    return rows;
  }

  private static List<JsonSlice> onePerRow(String part, JsonSlice found, int rows) {
    if (!found.hasValue() || rows == 0) {
      return Collections.nCopies(rows, JsonSlice.MISSING);
    }
    List<JsonSlice> elements = found.isArray() ? found.children() : List.of(found);
    if (elements.size() != rows) {
      throw new BadMessageException(
          "it has %s rows, but its %s is for %s".formatted(rows, part, elements.size()),
          "Point transform.%s at an array with one element for each row, or leave it out."
              .formatted(part));
    }
    return elements;
  }

  /** Some producers send old values only for the columns that changed; the row has the others. */
  private Optional<Change> deleteOldKey(JsonSlice before, byte @Nullable [] row) {
    byte[] oldJson = jsonIn(before);
    if (oldJson == null || row == null) {
      return Optional.empty();
    }
    JsonSlice old = JsonSlice.objectOrMissing(oldJson);
    if (!old.exists()) {
      throw new BadMessageException(
          "its before is not an object", "Point transform.before at the row's old values.");
    }
    if (old.children().stream().noneMatch(field -> table.isKey(field.name()))) {
      return Optional.empty();
    }
    Change vacated = encode(Op.DELETE, table.withKeyColumns(row, oldJson).orElse(oldJson), null);
    return vacated.key().equals(encode(Op.DELETE, row, null).key())
        ? Optional.empty()
        : Optional.of(vacated);
  }

  private Change encode(Op effect, byte @Nullable [] key, byte @Nullable [] row) {
    return table.encodeMessage(effect, key, row, message.position(), message.millis());
  }

  /**
   * The message's own key. A scalar key is used only if the row lacks the key column, since
   * otherwise it may exist only to choose the partition.
   */
  private byte @Nullable [] ownKey(byte @Nullable [] row) {
    byte[] key = message.key();
    if (key == null || KafkaRowEncoder.startsWith('{', key) || table.key().size() > 1) {
      return key;
    }
    boolean inRow =
        row != null
            && JsonSlice.objectOrMissing(row).children().stream()
                .anyMatch(field -> field.hasValue() && table.isKey(field.name()));
    return inRow ? key : keyOf(MessagePartSelector.jsonOrText(key));
  }

  private byte @Nullable [] keyOf(JsonSlice found) {
    if (!found.isScalar()) {
      return found.hasValue() ? found.toBytes() : null;
    }
    if (table.key().size() > 1) {
      throw BadMessageException.bySettings(
          "its key is a single value, but the primary_key of %s has several columns"
              .formatted(table.source()),
          "Point transform.key at an object that has them all.");
    }
    return table.keyObject(found);
  }
}
