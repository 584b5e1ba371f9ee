package espelho.source.kafka.format;

import espelho.encode.bytes.BadMessageException;
import espelho.model.KafkaOffset;
import espelho.model.SourceEvent;
import java.util.List;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** Turns Kafka messages of one format into source events. Not thread-safe. */
public interface MessageFormat {
  /** The message's events; none if it is skipped. May throw {@link BadMessageException}. */
  List<SourceEvent> eventsOf(ReceivedMessage message);

  /** The next message of a partition may not follow the last one that this format saw of it. */
  default void partitionsAssigned() {}

  default void close() {}

  /** Like {@link #eventsOf}, but throws a BAD_RECORD that names the offset. */
  default List<SourceEvent> read(ConsumerRecord<byte[], byte[]> message, KafkaOffset position) {
    try {
      return eventsOf(new ReceivedMessage(message, position));
    } catch (BadMessageException rejection) {
      throw rejection.toJobFailure(position);
    }
  }
}
