package espelho.source.kafka.format;

import espelho.lab.kafka.TestMessage;
import espelho.model.KafkaOffset;
import espelho.model.SourceEvent;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** One partition's messages, for the unit tests of formats that look back at earlier ones. */
public final class InMemoryTopic implements TopicLookup {
  private final String name;
  private final int partitions;
  private final List<ConsumerRecord<byte[], byte[]>> messages = new ArrayList<>();
  private int messagesReread;

  public InMemoryTopic(int partitions) {
    this("erp", partitions);
  }

  InMemoryTopic(String name, int partitions) {
    this.name = name;
    this.partitions = partitions;
  }

  /** Appends a message, and has the format read it. */
  List<SourceEvent> deliver(MessageFormat format, TestMessage message) {
    var record = new ConsumerRecord<>(name, 0, messages.size(), message.key(), message.value());
    message.headers().forEach(record.headers()::add);
    messages.add(record);
    return format.read(record, new KafkaOffset(name, 0, record.offset()));
  }

  List<String> effects(MessageFormat format, TestMessage message) {
    return deliver(format, message).stream().map(DebeziumFixtures::effect).toList();
  }

  int messagesReread() {
    return messagesReread;
  }

  @Override
  public int partitionCount(String topic) {
    return partitions;
  }

  @Override
  public void readBackwards(KafkaOffset before, Predicate<ConsumerRecord<byte[], byte[]>> reader) {
    for (int at = (int) Math.min(before.offset(), messages.size()) - 1; at >= 0; at--) {
      messagesReread++;
      if (!reader.test(messages.get(at))) {
        return;
      }
    }
  }
}
