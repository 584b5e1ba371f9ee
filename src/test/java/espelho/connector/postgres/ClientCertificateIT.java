package espelho.connector.postgres;

import static espelho.connector.postgres.TestReplica.assertFails;
import static org.assertj.core.api.Assertions.assertThat;

import espelho.config.PostgresSettings;
import espelho.config.SecretText;
import espelho.connector.postgres.session.SessionFactory;
import espelho.lab.TestCertificates;
import espelho.lab.postgres.PostgresServer;
import espelho.lab.postgres.TestDatabase;
import espelho.model.EspelhoException.Kind;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code verify-full} by the JVM's trust store, on a server that demands a client certificate. */
class ClientCertificateIT {
  private static final String TRUST_STORE = "javax.net.ssl.trustStore";
  private static final String STORE_PASSWORD = "throw-away";

  @TempDir static Path folder;
  private static PostgresServer server;
  private static TestDatabase database;

  private final String usualStore = System.getProperty(TRUST_STORE);

  @BeforeAll
  static void start() throws Exception {
    server = PostgresServer.start(PostgresServer.Options.DEFAULT.withTls());
    database = server.createDatabase("select 1");
    TestCertificates.client(folder);
    Files.copy(folder.resolve("client.crt"), server.dataDirectory().resolve("clients.crt"));
    database.execute("alter system set ssl_ca_file = 'clients.crt'");
    Files.writeString(
        server.dataDirectory().resolve("pg_hba.conf"),
        "hostssl all all 127.0.0.1/32 scram-sha-256 clientcert=verify-ca\n");
    server.restart();

    KeyStore trusted = KeyStore.getInstance("JKS");
    trusted.load(null, null);
    try (InputStream in = Files.newInputStream(server.certificate());
        OutputStream out = Files.newOutputStream(folder.resolve("trusted.jks"))) {
      trusted.setCertificateEntry(
          "server", CertificateFactory.getInstance("X.509").generateCertificate(in));
      trusted.store(out, STORE_PASSWORD.toCharArray());
    }
  }

  @AfterAll
  static void stop() {
    server.close();
  }

  @BeforeEach
  void trustTheServer() {
    System.setProperty(TRUST_STORE, folder.resolve("trusted.jks").toString());
  }

  @AfterEach
  void restoreTheTrustStore() {
    if (usualStore == null) {
      System.clearProperty(TRUST_STORE);
    } else {
      System.setProperty(TRUST_STORE, usualStore);
    }
  }

  @Test
  void theCertificateIsSent() {
    assertThat(presented("localhost", "client.pk8")).contains("CN=localhost");
  }

  @Test
  void theServersNameAndAuthorityAreStillChecked() {
    assertFails(
        () -> presented("127.0.0.1", "client.pk8"), Kind.MISCONFIGURED, "another host name");

    restoreTheTrustStore();

    assertFails(() -> presented("localhost", "client.pk8"), Kind.MISCONFIGURED, "not trusted");
  }

  @ParameterizedTest
  @ValueSource(strings = {"missing.pk8", "missing.p12", "missing.pem", "client.crt"})
  void aKeyThatCannotBeReadIsNamed(String key) {
    assertFails(() -> presented("localhost", key), Kind.MISCONFIGURED, "sslkey");
  }

  private static String presented(String host, String key) {
    PostgresSettings settings =
        TestSettingsBuilder.settings(
            database,
            s -> {
              s.host = host;
              s.sslMode = "verify-full";
              s.properties =
                  Map.of(
                      "sslcert", new SecretText(folder.resolve("client.crt").toString()),
                      "sslkey", new SecretText(folder.resolve(key).toString()));
            });
    return SessionFactory.withSession(
        settings,
        "test",
        "being tested",
        session ->
            session.queryOne(
                "select client_dn from pg_stat_ssl where pid = pg_backend_pid()",
                row -> row.getString(1)));
  }
}
