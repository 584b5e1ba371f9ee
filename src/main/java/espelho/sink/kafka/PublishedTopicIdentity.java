package espelho.sink.kafka;

import espelho.model.EspelhoException;
import espelho.model.TableBinding;
import java.io.Serializable;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * What one suffix has settled about its topic. The marker keeps it among the facts of the source's
 * identity, so their spelling is fixed.
 *
 * @param id random; it tells this publisher's receipts from any other's
 * @param partitions how many the topic had at first. Keys are spread over those alone, for good
 * @param keys the key's column ids, for each table that has ever been published
 */
public record PublishedTopicIdentity(
    String id, String topic, String topicId, int partitions, Map<String, String> keys)
    implements Serializable {

  static final String START_OVER =
      "Create a new topic and name it here with a new group_id_suffix; then give each pipeline that reads it that topic and a new suffix too.";

  private static final String FACT = "published ";
  private static final String TOPIC = FACT + "to";
  private static final String KEY = FACT + "key of ";
  private static final String VERSION = "1";

  public PublishedTopicIdentity {
    keys = Map.copyOf(keys);
  }

  public static boolean isFact(String name) {
    return name.startsWith(FACT);
  }

  /** Empty if these are the facts of a pipeline with another kind of target. */
  public static Optional<PublishedTopicIdentity> in(Map<String, String> facts) {
    String text = facts.get(TOPIC);
    if (text == null) {
      return Optional.empty();
    }
    List<String> words = List.of(text.split(" ", -1));
    if (!words.get(0).equals(VERSION)) {
      throw new EspelhoException(
          EspelhoException.Kind.MISCONFIGURED,
          "The pipeline's state was written by a later release of Espelho. Run that release.");
    }
    Map<String, String> keys = new TreeMap<>(facts);
    keys.keySet().removeIf(name -> !name.startsWith(KEY));
    return Optional.of(
        new PublishedTopicIdentity(
            words.get(1), words.get(2), words.get(3), Integer.parseInt(words.get(4)), keys));
  }

  Map<String, String> facts() {
    Map<String, String> facts = new TreeMap<>(keys);
    facts.put(TOPIC, String.join(" ", VERSION, id, topic, topicId, String.valueOf(partitions)));
    return facts;
  }

  /** Whether the topic holds a load of the table, or may. */
  boolean has(TableBinding table) {
    return keys.containsKey(keyFact(table));
  }

  boolean hasAnotherKeyFor(TableBinding table) {
    return has(table) && !keyOf(table).equals(keys.get(keyFact(table)));
  }

  PublishedTopicIdentity with(List<TableBinding> tables) {
    Map<String, String> more = new TreeMap<>(keys);
    tables.forEach(table -> more.put(keyFact(table), keyOf(table)));
    return new PublishedTopicIdentity(id, topic, topicId, partitions, more);
  }

  private static String keyOf(TableBinding table) {
    return table.key().stream()
        .map(column -> String.valueOf(column.ordinal()))
        .collect(Collectors.joining(" "));
  }

  /** Names may hold dots and slashes. */
  private static String keyFact(TableBinding table) {
    return KEY
        + URLEncoder.encode(table.target().schema(), StandardCharsets.UTF_8)
        + "/"
        + URLEncoder.encode(table.target().name(), StandardCharsets.UTF_8);
  }
}
