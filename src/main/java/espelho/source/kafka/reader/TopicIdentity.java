package espelho.source.kafka.reader;

import static espelho.connector.kafka.KafkaClusterInspector.idOf;

import java.io.Serializable;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;

/**
 * The IDs of the topics that a suffix has read, and each partition's offset at the last start
 * without Flink state. It is stored between runs, so the map's keys must not change.
 */
public record TopicIdentity(Map<String, String> entries) implements Serializable {
  public static final TopicIdentity NONE = new TopicIdentity(Map.of());

  /** Brokers before Kafka 2.8 give topics no id. */
  private static final String NO_ID = Uuid.ZERO_UUID.toString();

  private static final String TOPIC = "topic/";

  public TopicIdentity {
    entries = Collections.unmodifiableMap(new TreeMap<>(entries));
  }

  public List<String> topics() {
    return entries.keySet().stream()
        .filter(name -> name.startsWith(TOPIC))
        .map(name -> name.substring(TOPIC.length()))
        .toList();
  }

  public Map<String, String> ids() {
    Map<String, String> ids = new HashMap<>();
    topics().forEach(topic -> ids.put(topic, entries.getOrDefault(TOPIC + topic, NO_ID)));
    return ids;
  }

  public boolean knows(String topic) {
    return entries.containsKey(TOPIC + topic);
  }

  /** Whether a known topic was deleted and recreated under the same name. */
  public boolean wasReplacedBy(TopicDescription topic) {
    String known = entries.getOrDefault(TOPIC + topic.name(), NO_ID);
    return !known.equals(NO_ID) && !idOf(topic).equals(NO_ID) && !known.equals(idOf(topic));
  }

  /** A fixed offset, never "earliest", which would hide what retention removes meanwhile. */
  public long startOf(TopicPartition partition) {
    return Long.parseLong(entries.getOrDefault(startKey(partition), "0"));
  }

  public TopicIdentity with(TopicDescription topic, Map<TopicPartition, Long> starts) {
    Map<String, String> more = new HashMap<>(entries);
    more.put(TOPIC + topic.name(), idOf(topic));
    starts.forEach(
        (partition, start) ->
            more.compute(startKey(partition), (key, old) -> start > 0 ? start.toString() : null));
    return new TopicIdentity(more);
  }

  private static String startKey(TopicPartition partition) {
    return "start/" + partition.topic() + "/" + partition.partition();
  }
}
