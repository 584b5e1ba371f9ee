package espelho.source.kafka.format;

import espelho.model.EspelhoException;
import espelho.model.KafkaOffset;

/** Why a message is refused, without any of its values. Whoever knows its position adds that. */
final class BadMessageException extends RuntimeException {
  private static final long serialVersionUID = 1L;
  private static final int LONGEST_NAME = 256;

  private final boolean blamesSettings;

  BadMessageException(String reason, String remedy) {
    this(reason, remedy, false);
  }

  private BadMessageException(String reason, String remedy, boolean blamesSettings) {
    super(reason + ". " + remedy, null, false, false);
    this.blamesSettings = blamesSettings;
  }

  /**
   * The message may be sound, and other settings or another try would read it. It never becomes a
   * dead letter, since that could not be replayed.
   */
  static BadMessageException bySettings(String reason, String remedy) {
    return new BadMessageException(reason, remedy, true);
  }

  boolean blamesSettings() {
    return blamesSettings;
  }

  /** A name from a message, made safe for a log line. */
  static String printable(String name) {
    String shown = name.length() > LONGEST_NAME ? name.substring(0, LONGEST_NAME) + "..." : name;
    return shown.replaceAll("\\p{Cc}", "?");
  }

  /** A mended producer does not take the message out of the topic, so this adds the way past it. */
  EspelhoException stoppingAt(KafkaOffset position) {
    return blamesSettings
        ? at(position)
        : new EspelhoException(
            EspelhoException.Kind.BAD_RECORD,
            at(position).getMessage()
                + " To keep this message aside and go on, set on_bad_record: dead_letter.");
  }

  EspelhoException at(KafkaOffset position) {
    return new EspelhoException(
        EspelhoException.Kind.BAD_RECORD,
        "The message at " + position + " is refused: " + getMessage());
  }
}
