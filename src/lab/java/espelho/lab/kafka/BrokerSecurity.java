package espelho.lab.kafka;

import espelho.lab.TestCertificates;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;

/** The broker's self-signed certificate and its one SASL user. */
final class BrokerSecurity {
  static final String USER = "replicator";
  static final String PASSWORD = "lab-broker-password";
  private static final String LOGIN =
      "org.apache.kafka.common.security.plain.PlainLoginModule required ";

  private final Path keyStore;
  private final Path certificate;

  BrokerSecurity(Path home) throws IOException {
    keyStore = home.resolve("broker.p12");
    certificate = home.resolve("broker.pem");
    TestCertificates.keyStore(keyStore, PASSWORD, certificate, "san=ip:127.0.0.1");
  }

  Map<String, String> brokerSettings() {
    return Map.of(
        "ssl.keystore.type", "PKCS12",
        "ssl.keystore.location", keyStore.toString(),
        "ssl.keystore.password", PASSWORD,
        "sasl.enabled.mechanisms", "PLAIN",
        "listener.name.sasl_ssl.plain.sasl.jaas.config",
            LOGIN + "user_" + USER + "=\"" + PASSWORD + "\";",
        "authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users", "User:ANONYMOUS");
  }

  Map<String, String> clientProperties() {
    return Map.of(
        "security.protocol", "SASL_SSL",
        "ssl.truststore.type", "PEM",
        "ssl.truststore.location", certificate.toString(),
        "sasl.mechanism", "PLAIN",
        "sasl.jaas.config", LOGIN + "username=\"" + USER + "\" password=\"" + PASSWORD + "\";");
  }
}
