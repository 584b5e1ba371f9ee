package espelho.source.kafka.format;

import espelho.model.KafkaOffset;
import espelho.model.SourceEvent;
import java.util.List;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** Turns messages of one format into events. One thread uses an instance. */
public interface MessageFormat {
  /**
   * What the message asks for; nothing if it is to be skipped. May throw {@link
   * BadMessageException}.
   */
  List<SourceEvent> eventsOf(ConsumerRecord<byte[], byte[]> message, KafkaOffset position);

  default void close() {}

  /** As {@link #eventsOf}, with every refusal a BAD_RECORD that gives the position. */
  default List<SourceEvent> read(ConsumerRecord<byte[], byte[]> message, KafkaOffset position) {
    try {
      return eventsOf(message, position);
    } catch (BadMessageException refusal) {
      throw refusal.stoppingAt(position);
    }
  }
}
