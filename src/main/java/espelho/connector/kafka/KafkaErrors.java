package espelho.connector.kafka;

import static espelho.model.EspelhoException.Kind.LOST_POSITION;
import static espelho.model.EspelhoException.Kind.MISCONFIGURED;
import static espelho.model.EspelhoException.Kind.TRANSIENT;

import espelho.model.EspelhoException;
import espelho.model.KafkaOffset;
import java.nio.file.FileSystemException;
import java.util.Objects;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.security.auth.login.LoginException;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.errors.InvalidTopicException;
import org.apache.kafka.common.errors.SslAuthenticationException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.errors.UnsupportedVersionException;

/** Explains Kafka client failures with a remedy, and decides which are transient. */
public final class KafkaErrors {
  public static final String START_OVER =
      "Start over with a new group_id_suffix, once the topics hold a whole load again.";

  private static final String EXTRA_JARS = "docs/running.md#extra-jars";

  private KafkaErrors() {}

  static EspelhoException explain(Throwable failure, KafkaConnection brokers) {
    String kafka = "Kafka at " + brokers.bootstrapServers();
    if (failure instanceof OffsetOutOfRangeException outOfRange) {
      String offsets =
          outOfRange.offsetOutOfRangePartitions().entrySet().stream()
              .map(
                  at ->
                      new KafkaOffset(at.getKey().topic(), at.getKey().partition(), at.getValue()))
              .map(KafkaOffset::toString)
              .sorted()
              .collect(Collectors.joining("; "));
      return new EspelhoException(
          LOST_POSITION,
          "Kafka no longer has the next message to read (%s): retention has removed it, or the log was cut back. Changes may have been lost. %s"
              .formatted(offsets, START_OVER));
    }
    if (failure instanceof SslAuthenticationException) {
      return new EspelhoException(
          MISCONFIGURED,
          "The TLS handshake with %s failed: %s. Point ssl.truststore.location in %s.properties at the certificate that signed the broker's, and use a host name that the broker's certificate holds."
              .formatted(kafka, rootOf(failure).getMessage(), brokers.section()));
    }
    if (failure instanceof AuthenticationException) {
      return new EspelhoException(
          MISCONFIGURED,
          "%s refused the SASL login: %s. Check security.protocol, sasl.mechanism and sasl.jaas.config in %s.properties."
              .formatted(kafka, failure.getMessage(), brokers.section()));
    }
    if (failure instanceof TopicAuthorizationException denied) {
      return readDenied(String.join(", ", new TreeSet<>(denied.unauthorizedTopics())));
    }
    if (failure instanceof InvalidTopicException) {
      return new EspelhoException(
          MISCONFIGURED,
          "A topic's name is not valid: %s Correct it under %s."
              .formatted(failure.getMessage(), brokers.section()));
    }
    if (failure instanceof UnsupportedVersionException) {
      return new EspelhoException(
          MISCONFIGURED,
          "%s lacks a request that Espelho needs (%s). Use a later version of Kafka, or a tier of the service that has it."
              .formatted(kafka, failure.getMessage()));
    }
    if (failure instanceof TimeoutException) {
      return new EspelhoException(
          TRANSIENT,
          "%s did not answer in time. Check that the brokers run, that security.protocol in %s.properties is their listener's, and that the addresses in their advertised.listeners can be reached from here."
              .formatted(kafka, brokers.section()));
    }
    return new EspelhoException(
        TRANSIENT, kafka + " failed: " + failure + ". The broker's log may say more.", failure);
  }

  public static EspelhoException readDenied(String topic) {
    return new EspelhoException(
        MISCONFIGURED,
        "The Kafka user is not authorized to read topic %s. Grant it READ on that topic."
            .formatted(topic));
  }

  public static EspelhoException recreated(String topic) {
    return new EspelhoException(
        LOST_POSITION,
        "Topic %s is not the one that this pipeline has been reading: it was deleted and created again, or this is another cluster. %s"
            .formatted(topic, START_OVER));
  }

  /** Never passes on Kafka's message, which quotes the invalid value and so may reveal a secret. */
  static EspelhoException explainConstruction(Throwable failure, KafkaConnection brokers) {
    Throwable root = rootOf(failure);
    String message = String.valueOf(root.getMessage());
    if (root instanceof ConfigException && message.contains("No resolvable bootstrap urls")) {
      return new EspelhoException(
          TRANSIENT,
          "No host in %s is known. Check %s.bootstrap_servers."
              .formatted(brokers.bootstrapServers(), brokers.section()));
    }
    String named =
        brokers.properties().keySet().stream()
            .filter(message::contains)
            .sorted()
            .collect(Collectors.joining(", "));
    if (root instanceof ConfigException && message.endsWith("could not be found.")) {
      return missingClass(named, brokers);
    } else if (root instanceof LoginException && message.startsWith("No LoginModule found")) {
      return missingClass("sasl.jaas.config", brokers);
    } else if (causes(failure).anyMatch(NoClassDefFoundError.class::isInstance)
        && root instanceof ClassNotFoundException) {
      // As when the jar is in Flink's own lib folder, and Kafka's client is in the job's jar. The
      // name comes from a class file, and not from a property's value.
      return new EspelhoException(
          MISCONFIGURED,
          "The Kafka client cannot start: a class that %s.properties names needs %s, and cannot see it. Put its jar, with the jars that it needs, on the same class path as espelho.jar: see %s."
              .formatted(brokers.section(), message, EXTRA_JARS));
    } else if (root instanceof ClassNotFoundException) {
      return missingClass("a property", brokers);
    }
    String what;
    if (root instanceof FileSystemException unreadable) {
      what = "the file " + unreadable.getFile() + " cannot be read";
    } else if (root instanceof ConfigException && !named.isEmpty()) {
      what = "the value of " + named + " is not valid";
    } else if (mentions(failure, "JAAS", "LoginModule", "login module")) {
      what = "sasl.jaas.config is missing or malformed, or does not suit sasl.mechanism";
    } else if (mentions(failure, "SSL", "PEM")) {
      what = "a key store or trust store cannot be opened with its ssl.* type and password";
    } else {
      what = "it failed with " + root.getClass().getSimpleName();
    }
    return new EspelhoException(
        MISCONFIGURED,
        "The Kafka client cannot start: %s. Correct %s.properties."
            .formatted(what, brokers.section()));
  }

  private static EspelhoException missingClass(String property, KafkaConnection brokers) {
    return new EspelhoException(
        MISCONFIGURED,
        "The Kafka client cannot start: the class that %s names is not on the class path. Correct it in %s.properties, or put its jar among the extra jars, wherever the job runs: see %s."
            .formatted(property, brokers.section(), EXTRA_JARS));
  }

  private static boolean mentions(Throwable failure, String... words) {
    return causes(failure)
        .anyMatch(cause -> Stream.of(words).anyMatch(String.valueOf(cause.getMessage())::contains));
  }

  private static Stream<Throwable> causes(Throwable failure) {
    return Stream.iterate(failure, Objects::nonNull, Throwable::getCause);
  }

  private static Throwable rootOf(Throwable failure) {
    Throwable cause = failure.getCause();
    return cause == null ? failure : rootOf(cause);
  }
}
