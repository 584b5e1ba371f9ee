package espelho.source.kafka.format;

import espelho.deadletter.DeadLetter;
import espelho.encode.bytes.BadMessageException;
import espelho.model.EspelhoException;
import espelho.model.SourceEvent;
import espelho.source.kafka.avro.AvroFrame;
import java.util.List;

/**
 * Under {@code encoding: json}, blames the settings for a rejected message that is framed Avro. It
 * looks only at rejected ones, since a format may skip a message without reading its value.
 */
record UnexpectedAvroCheck(MessageFormat format) implements MessageFormat {

  @Override
  public List<SourceEvent> eventsOf(ReceivedMessage message) {
    if (!isLikelyAvro(message)) {
      return format.eventsOf(message);
    }
    try {
      List<SourceEvent> events = format.eventsOf(message);
      if (events.stream().noneMatch(DeadLetter::isIn)) {
        return events;
      }
    } catch (BadMessageException rejection) {
      // All that a tombstone has is its key, so any fault comes from not reading that.
      if (rejection.blamesSettings() && !message.isTombstone()) {
        throw rejection;
      }
    } catch (EspelhoException failure) {
      if (failure.kind() != EspelhoException.Kind.BAD_RECORD) {
        throw failure;
      }
    }
    throw BadMessageException.bySettings(
        "it starts as Avro from a schema registry does, but source.encoding is json",
        "Set encoding: avro, or mixed if the topic also has JSON, and give the registry under schema_registry.");
  }

  @Override
  public void partitionsAssigned() {
    format.partitionsAssigned();
  }

  @Override
  public void close() {
    format.close();
  }

  /** With an id in the millions, the bytes are more likely damage, or UTF-16. */
  private static boolean isLikelyAvro(ReceivedMessage message) {
    byte[] part = message.isTombstone() ? message.key() : message.value();
    return part != null && AvroFrame.isFramed(part) && part[1] == 0;
  }
}
