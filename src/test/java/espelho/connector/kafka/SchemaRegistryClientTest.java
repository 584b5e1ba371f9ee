package espelho.connector.kafka;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import espelho.config.KafkaEncoding;
import espelho.config.SecretText;
import espelho.lab.CertificateAuthority;
import espelho.lab.kafka.SchemaRegistryStandIn;
import espelho.model.EspelhoException;
import espelho.model.EspelhoException.Kind;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Against the stand-in registry. */
class SchemaRegistryClientTest {
  private static final String SCHEMA = "\"int\"";
  private static final String PASSWORD = "secret: é";
  private static final String STORE_PASSWORD = "secret-store";

  private final CertificateAuthority authority = new CertificateAuthority("registry");
  private final Map<String, SecretText> properties = new HashMap<>();
  private SchemaRegistryStandIn registry = SchemaRegistryStandIn.start();
  private Duration retryFor = Duration.ZERO;
  @TempDir Path folder;

  @AfterEach
  void close() {
    registry.close();
  }

  @Test
  void itLogsInAndSaysWhenThatIsRefused() {
    registry.register(SCHEMA);
    registry.requireLogin("reader", PASSWORD);
    assertReads(client(registry.url()));
    assertThat(client(registry.url()).byId(2)).isEmpty();

    registry.requireLogin("reader", "another");
    assertFails(client(registry.url()), Kind.MISCONFIGURED, "refuses the login", "password");
  }

  @Test
  void aRegistryThatIsDownIsATransientFailureAndItsReplicaIsUsed() {
    registry.register(SCHEMA);
    try (SchemaRegistryStandIn failing = SchemaRegistryStandIn.start()) {
      for (int status : new int[] {50001, 503, 429, 408}) {
        failing.failWith(status);
        assertFails(client(failing.url()), Kind.TRANSIENT, "cannot be reached", failing.url());
        assertReads(client(failing.url(), registry.url()));
      }
    }
    String url = registry.url();
    registry.close();
    assertFails(client(url), Kind.TRANSIENT, "cannot be reached");
  }

  @Test
  void itWaitsForARegistryThatComesBack() {
    registry.register(SCHEMA);
    registry.failWith(503);
    retryFor = Duration.ofMinutes(1);
    CompletableFuture<Optional<SchemaRegistryClient.StoredSchema>> answer =
        CompletableFuture.supplyAsync(() -> client(registry.url()).byId(1));

    await().until(() -> registry.requests().size() > 1);
    registry.failWith(0);

    assertThat(answer.join()).isPresent();
  }

  @Test
  void anotherKindOfServerIsNotTakenForARegistryWithoutTheSchema() {
    for (int status : new int[] {404, 302, 400}) {
      registry.failWith(status);
      assertFails(
          client(registry.url()), Kind.MISCONFIGURED, "does not answer as a schema registry");
    }
  }

  @Test
  void theServersCertificateMustBeTrustedAndForItsName() throws Exception {
    serveTls(false);
    assertFails(client(registry.url()), Kind.MISCONFIGURED, "ssl.truststore.location");

    trustTheAuthority();
    assertReads(client(registry.url()));
    assertFails(
        client(registry.url().replace("localhost", "127.0.0.1")), Kind.MISCONFIGURED, "host name");
  }

  @Test
  void itPresentsACertificateOfItsOwn() throws Exception {
    serveTls(true);
    trustTheAuthority();
    assertThatThrownBy(client(registry.url())::check).isInstanceOf(EspelhoException.class);

    Path file = folder.resolve("client.p12");
    try (OutputStream out = Files.newOutputStream(file)) {
      keyStore("client").store(out, STORE_PASSWORD.toCharArray());
    }
    set("ssl.keystore.type", "PKCS12");
    set("ssl.keystore.location", file.toString());
    set("ssl.keystore.password", STORE_PASSWORD);
    assertReads(client(registry.url()));

    set("ssl.keystore.password", "another secret");
    assertThatThrownBy(() -> client(registry.url()))
        .hasMessageContaining("cannot be loaded")
        .hasMessageNotContaining("secret");
  }

  private void serveTls(boolean needsClientCertificate) throws Exception {
    KeyStore store = keyStore("localhost");
    store.setCertificateEntry("authority", authority.certificate());
    KeyManagerFactory keys = KeyManagerFactory.getInstance("PKIX");
    keys.init(store, STORE_PASSWORD.toCharArray());
    TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
    trust.init(store);
    SSLContext tls = SSLContext.getInstance("TLS");
    tls.init(keys.getKeyManagers(), trust.getTrustManagers(), null);
    registry.close();
    registry = SchemaRegistryStandIn.startWithTls(tls, needsClientCertificate);
    registry.register(SCHEMA);
  }

  private KeyStore keyStore(String host) throws Exception {
    KeyStore store = KeyStore.getInstance("PKCS12");
    store.load(null, null);
    store.setEntry(
        host, authority.issue(host), new KeyStore.PasswordProtection(STORE_PASSWORD.toCharArray()));
    return store;
  }

  private void trustTheAuthority() throws Exception {
    set("ssl.truststore.type", "PEM");
    set("ssl.truststore.location", authority.writePem(folder.resolve("ca.pem")).toString());
  }

  private void set(String property, String value) {
    properties.put(property, new SecretText(value));
  }

  private SchemaRegistryClient client(String... urls) {
    return new SchemaRegistryClient(
        new KafkaEncoding.SchemaRegistry(
            List.of(urls), new SecretText("reader"), new SecretText(PASSWORD), properties),
        retryFor);
  }

  private static void assertReads(SchemaRegistryClient client) {
    assertThat(client.byId(1)).map(SchemaRegistryClient.StoredSchema::text).contains(SCHEMA);
  }

  private static void assertFails(SchemaRegistryClient client, Kind kind, String... mentions) {
    assertThatThrownBy(client::check)
        .isInstanceOfSatisfying(EspelhoException.class, e -> assertThat(e.kind()).isEqualTo(kind))
        .hasMessageContainingAll(mentions)
        .hasMessageNotContaining("secret");
  }
}
