package espelho.source.kafka.format;

import espelho.encode.bytes.BadMessageException;
import espelho.model.KafkaOffset;
import espelho.model.SourceEvent;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** While topics are reread for some tables, hides from the others what they have received. */
final class ReloadDuplicateFilter implements MessageFormat {
  private static final Logger LOG = LoggerFactory.getLogger(ReloadDuplicateFilter.class);

  private final ResumeOffsets resumeOffsets;
  private final MessageFormat format;
  private @Nullable KafkaOffset current;
  private boolean warned;

  /** The factory is given a test of whether a table still needs the current message. */
  ReloadDuplicateFilter(
      ResumeOffsets resumeOffsets,
      Function<Predicate<KafkaRowEncoder>, MessageFormat> formatFactory) {
    this.resumeOffsets = resumeOffsets;
    format = formatFactory.apply(this::needsCurrentMessage);
  }

  @Override
  public List<SourceEvent> eventsOf(ReceivedMessage message) {
    KafkaOffset position = message.position();
    current = position;
    try {
      return format.eventsOf(message);
    } catch (BadMessageException rejection) {
      // It may belong to the table being loaded, which would silently miss it.
      if (!resumeOffsets.isReceivedByAll(position)) {
        throw rejection;
      }
      if (!warned) {
        warned = true;
        LOG.warn(
            "Passing over the message at {}, and any like it, as an earlier run has dealt with it: {}",
            position,
            rejection.getMessage());
      }
      return List.of();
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

  private boolean needsCurrentMessage(KafkaRowEncoder table) {
    return !resumeOffsets.hasReceived(table.source(), Objects.requireNonNull(current));
  }
}
