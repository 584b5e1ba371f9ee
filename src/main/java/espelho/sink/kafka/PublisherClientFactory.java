package espelho.sink.kafka;

import espelho.config.KafkaTargetSettings;
import espelho.connector.kafka.KafkaConnection;
import espelho.model.EspelhoException;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.GroupAuthorizationException;
import org.apache.kafka.common.errors.InvalidProducerEpochException;
import org.apache.kafka.common.errors.InvalidTxnStateException;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.common.errors.ProducerFencedException;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.TransactionalIdAuthorizationException;
import org.apache.kafka.common.errors.UnsupportedVersionException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Creates the publisher's Kafka clients, and explains their failures. */
record PublisherClientFactory(KafkaTargetSettings settings) {
  private static final String SESSION_TIMEOUT = "session.timeout.ms";
  private static final String TRANSACTION_TIMEOUT = "transaction.timeout.ms";
  private static final long MAX_HEARTBEAT_MILLIS = 3_000;
  private static final int BATCH_BYTES = 256 << 10;
  private static final int BUFFER_BYTES = 32 << 20;

  /**
   * The transactional id and the consumer group. It depends only on the topic, so that two
   * publishers to one topic always conflict.
   */
  String name() {
    return "espelho-publisher-" + settings.topic();
  }

  KafkaConnection brokers() {
    return new KafkaConnection("target", settings.bootstrapServers(), settings.properties());
  }

  /** How long a killed publisher stays in the group; by default, the brokers' default minimum. */
  long sessionTimeoutMillis() {
    return brokers().number(SESSION_TIMEOUT, 6_000);
  }

  Consumer<byte[], byte[]> consumer(String clientId) {
    long session = sessionTimeoutMillis();
    return brokers()
        .open(
            properties -> {
              properties.putIfAbsent(SESSION_TIMEOUT, String.valueOf(session));
              properties.putIfAbsent(
                  "heartbeat.interval.ms",
                  String.valueOf(Math.max(1, Math.min(MAX_HEARTBEAT_MILLIS, session / 6))));
              properties.put("client.id", clientId);
              properties.put("group.id", name());
              properties.put("enable.auto.commit", "false");
              properties.put("allow.auto.create.topics", "false");
              return new KafkaConsumer<>(
                  properties, new ByteArrayDeserializer(), new ByteArrayDeserializer());
            });
  }

  Producer<byte[], byte[]> producer(
      String transactionalId, int maxMessageBytes, String compression) {
    // The client would split an oversized batch into batches of the same size, for ever.
    long batch = Math.min(maxMessageBytes / 2, brokers().number("batch.size", BATCH_BYTES));
    int buffer = Math.max(BUFFER_BYTES, maxMessageBytes);
    return brokers()
        .open(
            properties -> {
              properties.putIfAbsent("linger.ms", "20");
              properties.put("compression.type", compression);
              properties.putIfAbsent("max.block.ms", "30000");
              properties.putIfAbsent("buffer.memory", String.valueOf(buffer));
              properties.put("transactional.id", transactionalId);
              properties.put("enable.idempotence", "true");
              properties.put("acks", "all");
              properties.put("batch.size", String.valueOf(batch));
              properties.put("max.request.size", String.valueOf(maxMessageBytes));
              properties.put(TRANSACTION_TIMEOUT, String.valueOf(transactionTimeoutMillis()));
              return new KafkaProducer<>(
                  properties, new ByteArraySerializer(), new ByteArraySerializer());
            });
  }

  EspelhoException explain(Throwable failure) {
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      if (cause instanceof EspelhoException explained) {
        return explained;
      } else if (cause instanceof GroupAuthorizationException) {
        return unauthorized("use its group");
      } else if (cause instanceof TransactionalIdAuthorizationException) {
        return unauthorized("use its transactional ids");
      } else if (cause instanceof AuthorizationException) {
        return unauthorized("publish to the topic");
      } else if (cause instanceof AuthenticationException
          || cause instanceof TimeoutException
          || cause instanceof UnsupportedVersionException) {
        return brokers().explain(cause);
      } else if (cause instanceof PolicyViolationException) {
        return new EspelhoException(
            EspelhoException.Kind.TRANSIENT,
            "Topic %s refused messages by a policy, as Event Hubs does above its quota. If this goes on, raise the quota."
                .formatted(settings.topic()));
      } else if (cause instanceof ProducerFencedException
          || cause instanceof InvalidProducerEpochException
          || cause instanceof InvalidTxnStateException) {
        return new EspelhoException(
            EspelhoException.Kind.TRANSIENT,
            "Kafka ended a transaction on topic %s: it outlasted %s, or another copy started. Its messages are still in the job's state. If this goes on, raise that property or lower buffer_mb."
                .formatted(settings.topic(), TRANSACTION_TIMEOUT));
      } else if (cause instanceof RecordTooLargeException) {
        return new EspelhoException(
            EspelhoException.Kind.TRANSIENT,
            "Topic %s refused a message as too large. Raise its max.message.bytes, or set max.request.size in target.properties to what it takes."
                .formatted(settings.topic()));
      } else if (String.valueOf(cause.getMessage()).contains("transaction.max.timeout.ms")) {
        // The client has no exception type for this error.
        return new EspelhoException(
            EspelhoException.Kind.MISCONFIGURED,
            "%s is %s, which is more than the brokers' transaction.max.timeout.ms allows. Set a lower one in target.properties, or raise theirs."
                .formatted(TRANSACTION_TIMEOUT, transactionTimeoutMillis()));
      }
    }
    return brokers().explain(failure);
  }

  EspelhoException unauthorized(String what) {
    return new EspelhoException(
        EspelhoException.Kind.MISCONFIGURED,
        "The Kafka user is not authorized to %s. Grant it WRITE, READ and DESCRIBE_CONFIGS on topic %s, READ on group %s, and WRITE on the transactional ids with the prefix %s."
            .formatted(what, settings.topic(), name(), name()));
  }

  private long transactionTimeoutMillis() {
    return brokers().number(TRANSACTION_TIMEOUT, 60_000);
  }
}
