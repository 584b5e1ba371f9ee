package espelho.sink.kafka;

import espelho.config.KafkaTargetSettings;
import espelho.connector.kafka.KafkaConnection;
import espelho.model.EspelhoException;
import java.time.Duration;
import java.util.Map;
import java.util.Properties;
import java.util.function.Function;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.GroupAuthorizationException;
import org.apache.kafka.common.errors.InvalidProducerEpochException;
import org.apache.kafka.common.errors.InvalidTxnStateException;
import org.apache.kafka.common.errors.ProducerFencedException;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.TransactionalIdAuthorizationException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/**
 * Creates the publisher's Kafka clients, resolving secrets each time, and translates their
 * failures.
 */
record PublisherClients(KafkaTargetSettings settings) {
  private static final String API_TIMEOUT = "default.api.timeout.ms";
  private static final String REQUEST_TIMEOUT = "request.timeout.ms";
  private static final String SESSION_TIMEOUT = "session.timeout.ms";
  private static final String TRANSACTION_TIMEOUT = "transaction.timeout.ms";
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

  Duration timeout() {
    return brokers().millis(API_TIMEOUT, 10_000);
  }

  /**
   * How long a killed publisher stays in the group. The default is the brokers' default minimum.
   */
  Duration sessionTimeout() {
    return brokers().millis(SESSION_TIMEOUT, 6_000);
  }

  Admin admin() {
    long request =
        Math.min(
            timeout().toMillis(),
            brokers().millis(REQUEST_TIMEOUT, timeout().toMillis()).toMillis());
    return open(
        Map.of(),
        Map.of(API_TIMEOUT, timeout().toMillis(), REQUEST_TIMEOUT, request),
        Admin::create);
  }

  Consumer<byte[], byte[]> consumer(String clientId) {
    return open(
        Map.of(
            SESSION_TIMEOUT,
            sessionTimeout().toMillis(),
            "heartbeat.interval.ms",
            Math.max(1, sessionTimeout().toMillis() / 6)),
        Map.of(
            "client.id",
            clientId,
            "group.id",
            name(),
            "enable.auto.commit",
            false,
            "allow.auto.create.topics",
            false),
        properties ->
            new KafkaConsumer<>(
                properties, new ByteArrayDeserializer(), new ByteArrayDeserializer()));
  }

  Producer<byte[], byte[]> producer(String transactionalId, int maxMessageBytes) {
    // The client would split an oversized batch into batches of the same size, for ever.
    long batch = Math.min(maxMessageBytes / 2, brokers().number("batch.size", BATCH_BYTES));
    return open(
        Map.of(
            "linger.ms",
            20,
            "compression.type",
            "lz4",
            "max.block.ms",
            30_000,
            "buffer.memory",
            Math.max(BUFFER_BYTES, maxMessageBytes)),
        Map.of(
            "transactional.id",
            transactionalId,
            "enable.idempotence",
            true,
            "acks",
            "all",
            "batch.size",
            batch,
            "max.request.size",
            maxMessageBytes,
            TRANSACTION_TIMEOUT,
            transactionTimeout().toMillis()),
        properties ->
            new KafkaProducer<>(properties, new ByteArraySerializer(), new ByteArraySerializer()));
  }

  EspelhoException explain(Throwable failure) {
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      if (cause instanceof EspelhoException explained) {
        return explained;
      } else if (cause instanceof AuthorizationException) {
        return unauthorized(
            cause instanceof GroupAuthorizationException
                ? "use its group"
                : cause instanceof TransactionalIdAuthorizationException
                    ? "use its transactional ids"
                    : "publish to the topic");
      } else if (cause instanceof AuthenticationException || cause instanceof TimeoutException) {
        return brokers().explain(cause);
      } else if (cause instanceof ProducerFencedException
          || cause instanceof InvalidProducerEpochException
          || cause instanceof InvalidTxnStateException) {
        return new EspelhoException(
            EspelhoException.Kind.TRANSIENT,
            "Kafka ended a transaction on topic "
                + settings.topic()
                + ": it outlasted "
                + TRANSACTION_TIMEOUT
                + ", or another copy started. Its messages are still in the job's state. If this goes on, raise that property or lower buffer_mb.");
      } else if (cause instanceof RecordTooLargeException) {
        return new EspelhoException(
            EspelhoException.Kind.TRANSIENT,
            "Topic "
                + settings.topic()
                + " refused a message as too large. Raise its max.message.bytes.");
      } else if (String.valueOf(cause.getMessage()).contains("transaction.max.timeout.ms")) {
        // The client has no exception type for this error.
        return new EspelhoException(
            EspelhoException.Kind.MISCONFIGURED,
            "%s is %s, which is more than the brokers' transaction.max.timeout.ms allows. Set a lower one in target.properties, or raise theirs."
                .formatted(TRANSACTION_TIMEOUT, transactionTimeout().toMillis()));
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

  private Duration transactionTimeout() {
    return brokers().millis(TRANSACTION_TIMEOUT, 60_000);
  }

  private <T> T open(
      Map<String, Object> defaults,
      Map<String, Object> fixed,
      Function<Properties, T> constructor) {
    Properties properties = new Properties();
    properties.put("enable.metrics.push", "false");
    defaults.forEach((name, value) -> properties.put(name, value.toString()));
    settings.properties().forEach((name, value) -> properties.put(name, value.resolve()));
    fixed.forEach((name, value) -> properties.put(name, value.toString()));
    properties.put("bootstrap.servers", settings.bootstrapServers());
    try {
      return constructor.apply(properties);
    } catch (KafkaException e) {
      throw brokers().explainConstruction(e);
    }
  }
}
