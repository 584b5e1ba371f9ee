package espelho.source.kafka.format;

import espelho.encode.bytes.BadMessageException;
import espelho.encode.json.JsonSlice;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;

/**
 * Checks that a Debezium event identifies the row that it updates or deletes. The connector
 * guarantees that only for its own key, and the table's {@code primary_key} may differ.
 */
final class DebeziumKeys {
  /** The field that Debezium's topic router adds to a key. It holds the original topic's name. */
  static final String ROUTED_FROM = "__dbzPhysicalTableIdentifier";

  /** What the connector sends for unlogged text, numbers, a decimal's bytes and a UUID. */
  private static final Set<String> FILLERS =
      Set.of("", "0", "0.0", "AA==", "00000000-0000-0000-0000-000000000000");

  private final MessageEncoder table;

  DebeziumKeys(MessageEncoder table) {
    this.table = table;
  }

  List<JsonSlice> fieldsIn(JsonSlice image) {
    return image.children().stream()
        .filter(field -> field.hasValue() && table.isKey(field.name()))
        .toList();
  }

  boolean isCompleteIn(JsonSlice image) {
    return fieldsIn(image).size() >= table.key().size();
  }

  /**
   * The message key, for an event whose {@code before} lacks the key. Throws unless it has exactly
   * the {@code primary_key} columns.
   */
  ConnectJson.Document requirePrimaryKey(Supplier<ConnectJson.Document> messageKey, String verb) {
    ConnectJson.Document key = keyOrMissing(messageKey);
    long fields =
        key.payload().children().stream()
            .filter(field -> !field.name().equals(ROUTED_FROM))
            .count();
    if (fields != table.key().size() || !isCompleteIn(key.payload())) {
      throw BadMessageException.bySettings(
          "it %s %s, but its before lacks a column of primary_key and its key is not exactly those columns, so the old row could stay"
              .formatted(verb, table.source()),
          "Make primary_key the source's own key, or on a PostgreSQL source set REPLICA IDENTITY FULL and start over from a new snapshot.");
    }
    return key;
  }

  /**
   * PostgreSQL logs only the replica identity of an old row, and the connector fills the other NOT
   * NULL columns with zero or empty text. A delete by those would miss its row.
   */
  void requireNoFiller(JsonSlice before, Supplier<ConnectJson.Document> messageKey) {
    for (JsonSlice field : fieldsIn(before)) {
      if (FILLERS.contains(field.text())
          && !keyOrMissing(messageKey).payload().get(field.name()).exists()) {
        throw BadMessageException.bySettings(
            "it removes a row of %s by the field %s, which is not in its key and may hold the connector's filler for a value that PostgreSQL did not log"
                .formatted(table.source(), BadMessageException.printable(field.name())),
            "Make primary_key the source's own key, or set REPLICA IDENTITY FULL, list primary_key in the connector's message.key.columns and start over from a new snapshot.");
      }
    }
  }

  /** Treats a key that is not JSON as absent. */
  private static ConnectJson.Document keyOrMissing(Supplier<ConnectJson.Document> messageKey) {
    try {
      return messageKey.get();
    } catch (BadMessageException notJson) {
      return new ConnectJson.Document(JsonSlice.MISSING, Map.of());
    }
  }
}
