package espelho.lab.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;

/**
 * A Kafka message to send. Its key and value may be null.
 *
 * @param partition null to partition by key
 */
public record TestMessage(List<Header> headers, byte[] key, byte[] value, Integer partition) {
  /** A flat message, written {@code op schema.table KEY [VALUE]}; the key holds no space. */
  public static TestMessage of(String line) {
    String[] parts = line.split(" ", 4);
    String[] table = parts[1].split("\\.", 2);
    return new TestMessage(
        List.of(header("op", parts[0]), header("schema", table[0]), header("table", table[1])),
        bytes(parts[2]),
        parts.length > 3 ? bytes(parts[3]) : null,
        null);
  }

  public static TestMessage raw(Map<String, String> headers, String key, String value) {
    return new TestMessage(
        headers.entrySet().stream().map(each -> header(each.getKey(), each.getValue())).toList(),
        bytes(key),
        bytes(value),
        null);
  }

  public TestMessage toPartition(int chosen) {
    return new TestMessage(headers, key, value, chosen);
  }

  public ProducerRecord<byte[], byte[]> toRecord(String topic) {
    return new ProducerRecord<>(topic, partition, key, value, headers);
  }

  private static Header header(String name, String value) {
    return new RecordHeader(name, bytes(value));
  }

  private static byte[] bytes(String text) {
    return text == null ? null : text.getBytes(UTF_8);
  }
}
