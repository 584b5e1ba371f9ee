package espelho.encode.bytes;

import espelho.model.EspelhoException;
import espelho.model.KafkaOffset;

/** Why a Kafka message is rejected. The caller adds the offset. Never quotes a value. */
public final class BadMessageException extends RuntimeException {
  private static final long serialVersionUID = 1L;
  private static final int LONGEST_NAME = 256;

  private final boolean blamesSettings;

  public BadMessageException(String reason, String remedy) {
    this(reason, remedy, false);
  }

  private BadMessageException(String reason, String remedy, boolean blamesSettings) {
    super(reason + ". " + remedy, null, false, false);
    this.blamesSettings = blamesSettings;
  }

  /**
   * The message may be valid, and readable with other settings or on a retry. It never becomes a
   * dead letter, since that could not be replayed.
   */
  public static BadMessageException bySettings(String reason, String remedy) {
    return new BadMessageException(reason, remedy, true);
  }

  public static BadMessageException byProducer(String reason) {
    return new BadMessageException(reason, "Correct its producer.");
  }

  public boolean blamesSettings() {
    return blamesSettings;
  }

  /** Shortens a name from a message and masks its control characters, for use in a log line. */
  public static String printable(String name) {
    String shown = name.length() > LONGEST_NAME ? name.substring(0, LONGEST_NAME) + "..." : name;
    return shown.replaceAll("\\p{Cc}", "?");
  }

  /**
   * The error that stops the job. Fixing the producer leaves the message in the topic, so this also
   * says how to get past it.
   */
  public EspelhoException toJobFailure(KafkaOffset position) {
    return blamesSettings
        ? at(position)
        : new EspelhoException(
            EspelhoException.Kind.BAD_RECORD,
            at(position).getMessage()
                + " To keep this message aside and go on, set on_bad_record: dead_letter.");
  }

  public EspelhoException at(KafkaOffset position) {
    return new EspelhoException(
        EspelhoException.Kind.BAD_RECORD,
        "The message at " + position + " is refused: " + getMessage());
  }
}
