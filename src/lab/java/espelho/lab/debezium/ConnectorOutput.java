package espelho.lab.debezium;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One way of publishing a connector's records, to the topics {@code topicPrefix.schema.table}.
 *
 * @param routed Debezium's topic router adds {@code -routed} to each topic's name
 * @param avro Avro with a schema registry, in place of Kafka Connect's {@code JsonConverter}
 * @param converter the converter's settings
 * @param flattening the settings of {@code ExtractNewRecordState}, or null to keep the envelope
 */
public record ConnectorOutput(
    String topicPrefix,
    boolean routed,
    boolean avro,
    Map<String, String> converter,
    @Nullable Map<String, String> flattening) {

  public String topicOf(String schemaAndTable) {
    return topicPrefix + "." + schemaAndTable + (routed ? "-routed" : "");
  }
}
