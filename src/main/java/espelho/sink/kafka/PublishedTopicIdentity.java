package espelho.sink.kafka;

import espelho.config.TargetSettings;
import espelho.model.EspelhoException;
import espelho.model.TableBinding;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.apache.kafka.common.Uuid;

/**
 * The topic, partition count and keys that one suffix is bound to. The marker stores them as
 * entries of the source's identity, so their format is fixed.
 *
 * @param id random; distinguishes this publisher's receipts from any other's
 * @param partitions the topic's initial partition count. Keys are only ever spread over these
 * @param keys the key's column ids, for each table that has ever been published
 */
record PublishedTopicIdentity(
    String id, String topic, String topicId, int partitions, Map<String, String> keys)
    implements Serializable {

  static final String START_OVER =
      "Create a new topic and name it here with a new group_id_suffix; then give each pipeline that reads it that topic and a new suffix too.";

  private static final String TOPIC = TargetSettings.FACT_PREFIX + "to";
  private static final String KEY = TargetSettings.FACT_PREFIX + "key of ";
  private static final String VERSION = "1";

  PublishedTopicIdentity {
    keys = Map.copyOf(keys);
  }

  /** Parses the marker's entries; empty for a pipeline with another kind of target. */
  static Optional<PublishedTopicIdentity> fromEntries(Map<String, String> entries) {
    String text = entries.get(TOPIC);
    if (text == null) {
      return Optional.empty();
    }
    List<String> fields = List.of(text.split(" ", -1));
    if (!fields.get(0).equals(VERSION)) {
      throw new EspelhoException(
          EspelhoException.Kind.MISCONFIGURED,
          "The pipeline's state was written by a later release of Espelho. Run that release.");
    }
    Map<String, String> keys = new TreeMap<>(entries);
    keys.keySet().removeIf(name -> !name.startsWith(KEY));
    return Optional.of(
        new PublishedTopicIdentity(
            fields.get(1), fields.get(2), fields.get(3), Integer.parseInt(fields.get(4)), keys));
  }

  Map<String, String> toEntries() {
    Map<String, String> entries = new TreeMap<>(keys);
    entries.put(TOPIC, String.join(" ", VERSION, id, topic, topicId, String.valueOf(partitions)));
    return entries;
  }

  boolean hasTopicId() {
    return !topicId.equals(Uuid.ZERO_UUID.toString());
  }

  /** Whether the topic may hold a load of the table. */
  boolean has(TableBinding table) {
    return keys.containsKey(keyEntry(table));
  }

  boolean hasAnotherKeyFor(TableBinding table) {
    return has(table) && !keyOf(table).equals(keys.get(keyEntry(table)));
  }

  PublishedTopicIdentity withTables(List<TableBinding> tables) {
    Map<String, String> more = new TreeMap<>(keys);
    tables.forEach(table -> more.put(keyEntry(table), keyOf(table)));
    return new PublishedTopicIdentity(id, topic, topicId, partitions, more);
  }

  private static String keyOf(TableBinding table) {
    return table.key().stream()
        .map(column -> String.valueOf(column.ordinal()))
        .collect(Collectors.joining(" "));
  }

  private static String keyEntry(TableBinding table) {
    return KEY + table.target().urlEncoded();
  }
}
