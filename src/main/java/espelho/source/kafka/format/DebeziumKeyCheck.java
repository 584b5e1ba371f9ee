package espelho.source.kafka.format;

import espelho.encode.bytes.BadMessageException;
import espelho.encode.json.JsonSlice;
import espelho.source.kafka.decode.DecodedPart;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Decides whether an event shows which row it changes. The connector guarantees that only for its
 * own key, and the table's {@code primary_key} may differ.
 */
record DebeziumKeyCheck(KafkaRowEncoder table) {
  /** What the connector sends for unlogged text, numbers, a decimal's bytes and a UUID. */
  private static final Set<String> FILLERS =
      Set.of("", "0", "0.0", "AA==", "00000000-0000-0000-0000-000000000000");

  boolean hasSameKeyBytes(JsonSlice before, JsonSlice after) {
    for (JsonSlice field : before.children()) {
      if (table.isKey(field.name()) && !field.hasSameBytes(after.get(field.name()))) {
        return false;
      }
    }
    return true;
  }

  List<JsonSlice> keyFields(JsonSlice image) {
    return image.children().stream()
        .filter(field -> field.hasValue() && table.isKey(field.name()))
        .toList();
  }

  boolean hasWholeKey(JsonSlice image) {
    return keyFields(image).size() >= table.key().size();
  }

  /** The message key, in place of an incomplete {@code before}. It must be the primary_key. */
  DecodedPart requirePrimaryKey(DebeziumEvent event, String verb) {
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
  void requireNoFiller(JsonSlice before, DebeziumEvent event) {
    for (JsonSlice field : keyFields(before)) {
      if (FILLERS.contains(field.text()) && !event.key().payload().get(field.name()).exists()) {
        throw BadMessageException.bySettings(
            "it removes a row of %s by the field %s, which is not in its key and may hold the connector's filler for a value that PostgreSQL did not log"
                .formatted(table.source(), BadMessageException.printable(field.name())),
            "Make primary_key the source's own key, or set REPLICA IDENTITY FULL, list primary_key in the connector's message.key.columns and start over from a new snapshot.");
      }
    }
  }

  /**
   * Whether the old row may hold fillers for the source's own key, as it does if {@code
   * message.key.columns} goes beyond the replica identity. A real value in any other column shows
   * that the whole row was logged.
   */
  boolean mayHaveFilledSourceKey(DebeziumEvent event) {
    List<String> sourceKey = event.keyFields().stream().map(JsonSlice::name).toList();
    return event.mayBeFromPostgres()
        && event.op().equals("d")
        && event.keyFields().stream()
            .anyMatch(field -> !table.isKey(field.name()) && FILLERS.contains(field.text()))
        && event.before().payload().children().stream()
            .noneMatch(
                field ->
                    field.hasValue()
                        && !FILLERS.contains(field.text())
                        && !table.isKey(field.name())
                        && !sourceKey.contains(field.name()));
  }
}
