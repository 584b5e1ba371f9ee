package espelho.source.kafka.format;

import espelho.deadletter.DeadLetter;
import espelho.encode.DeadLetterFactory;
import espelho.encode.DeadLetterFactory.Field;
import espelho.encode.bytes.BadMessageException;
import espelho.model.SourceEvent;
import java.util.List;
import java.util.stream.Stream;

/**
 * Wraps a format so that a message that it cannot read becomes a dead letter without a table,
 * unless the settings are at fault. {@link KafkaRowEncoder} makes the dead letters of known tables.
 *
 * @param hasMasks some table has masks, and any such message may be one of its rows
 */
record DeadLetteringFormat(MessageFormat format, boolean hasMasks) implements MessageFormat {

  @Override
  public List<SourceEvent> eventsOf(ReceivedMessage message) {
    try {
      return format.eventsOf(message);
    } catch (BadMessageException rejection) {
      if (rejection.blamesSettings()) {
        throw rejection;
      }
      if (hasMasks) {
        return List.of(
            DeadLetterFactory.ofUnmaskableMessage(
                DeadLetter.NO_TABLE, message.position(), rejection.at(message.position())));
      }
      Stream<Field> headers =
          Stream.of(message.record().headers().toArray())
              .map(header -> Field.ofBytes(header.key(), header.value()));
      return List.of(
          DeadLetterFactory.ofUnreadableMessage(
              DeadLetter.NO_TABLE,
              message.position(),
              rejection.at(message.position()),
              Field.ofObject("headers", headers.toList()),
              Field.ofBytes("key", message.key()),
              Field.ofBytes("value", message.value())));
    }
  }

  @Override
  public void partitionsAssigned() {
    format.partitionsAssigned();
  }

  @Override
  public void close() {
    format.close();
  }
}
