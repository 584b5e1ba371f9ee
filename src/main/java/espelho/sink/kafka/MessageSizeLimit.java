package espelho.sink.kafka;

import espelho.connector.kafka.KafkaConnection;
import espelho.connector.kafka.TopicSettings;
import espelho.encode.TableEncoder;

/**
 * The size of the largest message, and of the largest request, that the publisher sends.
 *
 * @param setting what the user must raise to send more, worded for a message
 */
record MessageSizeLimit(int bytes, String setting) {
  private static final String PROPERTY = "max.request.size";
  private static final String TOPIC_SETTING = "max.message.bytes";

  /** Below Kafka's default, and below the size at which Event Hubs closes the connection. */
  private static final long ASSUMED_BYTES = 1_000_000;

  /** The lowest of the topic's limit, the user's, and what the Kafka source can read. */
  static MessageSizeLimit of(TopicSettings topic, KafkaConnection brokers) {
    Long shown = topic.number(TOPIC_SETTING).orElse(null);
    long own = brokers.number(PROPERTY, shown == null ? ASSUMED_BYTES : Long.MAX_VALUE);
    return shown != null && shown <= own
        ? capped(shown, "the topic's " + TOPIC_SETTING)
        : capped(own, PROPERTY + " in target.properties, within what the brokers accept");
  }

  private static MessageSizeLimit capped(long bytes, String setting) {
    return new MessageSizeLimit((int) Math.min(bytes, TableEncoder.MAX_MESSAGE_BYTES), setting);
  }
}
