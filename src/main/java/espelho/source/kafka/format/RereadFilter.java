package espelho.source.kafka.format;

import espelho.model.KafkaOffset;
import espelho.model.SourceEvent;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Predicate;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Reads topics again for some tables, keeping from the others the messages that they have had. */
final class RereadFilter implements MessageFormat {
  private static final Logger LOG = LoggerFactory.getLogger(RereadFilter.class);

  private final ResumeOffsets resumeOffsets;
  private final MessageFormat format;
  private @Nullable KafkaOffset current;
  private boolean warned;

  /**
   * @param maker makes the format, given the test of whether a table is owed the current message
   */
  RereadFilter(
      ResumeOffsets resumeOffsets, Function<Predicate<MessageEncoder>, MessageFormat> maker) {
    this.resumeOffsets = resumeOffsets;
    format = maker.apply(this::isOwed);
  }

  @Override
  public List<SourceEvent> eventsOf(ConsumerRecord<byte[], byte[]> message, KafkaOffset position) {
    current = position;
    try {
      return format.eventsOf(message, position);
    } catch (BadMessageException refusal) {
      // It may be meant for the table that is being loaded, which would then lack it in silence.
      if (!resumeOffsets.isHeldByAll(position)) {
        throw refusal;
      }
      if (!warned) {
        warned = true;
        LOG.warn(
            "Passing over the message at {}, and any like it, as an earlier run has dealt with it: {}",
            position,
            refusal.getMessage());
      }
      return List.of();
    }
  }

  @Override
  public void close() {
    format.close();
  }

  private boolean isOwed(MessageEncoder table) {
    return !resumeOffsets.holds(table.source(), Objects.requireNonNull(current));
  }
}
