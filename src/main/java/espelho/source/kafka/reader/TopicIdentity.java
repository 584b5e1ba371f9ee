package espelho.source.kafka.reader;

import java.io.Serializable;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;

/**
 * Which topics a suffix has met, and where its reading of each partition last began without state.
 * It is stored between starts, so the names of the facts must stay as they are.
 */
public record TopicIdentity(Map<String, String> facts) implements Serializable {
  public static final TopicIdentity NONE = new TopicIdentity(Map.of());

  /** Brokers before Kafka 2.8 give topics no id. */
  private static final String NO_ID = Uuid.ZERO_UUID.toString();

  private static final String TOPIC = "topic/";

  public TopicIdentity {
    facts = Collections.unmodifiableMap(new TreeMap<>(facts));
  }

  public List<String> topics() {
    return facts.keySet().stream()
        .filter(name -> name.startsWith(TOPIC))
        .map(name -> name.substring(TOPIC.length()))
        .toList();
  }

  public Map<String, String> ids() {
    return topics().stream()
        .collect(
            Collectors.toMap(topic -> topic, topic -> facts.getOrDefault(TOPIC + topic, NO_ID)));
  }

  public boolean knows(String topic) {
    return facts.containsKey(TOPIC + topic);
  }

  /** Whether the topic has taken the name of one that was met before. */
  public boolean wasReplacedBy(TopicDescription topic) {
    String known = facts.getOrDefault(TOPIC + topic.name(), NO_ID);
    return !known.equals(NO_ID) && !idOf(topic).equals(NO_ID) && !known.equals(idOf(topic));
  }

  /** Always an offset and never "the earliest", which would hide what retention takes meanwhile. */
  public long startOf(TopicPartition partition) {
    return Long.parseLong(facts.getOrDefault(startFact(partition), "0"));
  }

  public TopicIdentity with(TopicDescription topic, Map<TopicPartition, Long> starts) {
    Map<String, String> more = new HashMap<>(facts);
    more.put(TOPIC + topic.name(), idOf(topic));
    starts.forEach(
        (partition, start) -> {
          if (start > 0) {
            more.put(startFact(partition), start.toString());
          } else {
            more.remove(startFact(partition));
          }
        });
    return new TopicIdentity(more);
  }

  private static String idOf(TopicDescription topic) {
    return Objects.requireNonNullElse(topic.topicId(), Uuid.ZERO_UUID).toString();
  }

  private static String startFact(TopicPartition partition) {
    return "start/" + partition.topic() + "/" + partition.partition();
  }
}
