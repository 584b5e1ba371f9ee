package espelho.connector.postgres;

import static org.assertj.core.api.Assertions.assertThat;

import espelho.config.PostgresSettings;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SessionFactory;
import espelho.lab.TestCertificates;
import espelho.lab.postgres.PostgresServer;
import espelho.lab.postgres.TestDatabase;
import espelho.model.Batch;
import espelho.model.EspelhoException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Timeout(value = 30, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class SslIT {
  private static final String DDL = "create table t (id int primary key, v text)";
  private static PostgresServer server;
  private static TestDatabase withTls;
  private static TestDatabase withoutTls;
  private static Path otherAuthority;

  @BeforeAll
  static void start(@TempDir Path folder) {
    server = PostgresServer.start(PostgresServer.Options.DEFAULT.withTls());
    withTls = server.createDatabase(DDL);
    withoutTls = PostgresServer.shared().createDatabase(DDL);
    otherAuthority = TestCertificates.selfSigned(folder);
  }

  @AfterAll
  static void stop() {
    server.close();
  }

  @ParameterizedTest
  @CsvSource({
    "disable, none, localhost, plain",
    "allow, none, localhost, plain",
    "prefer, none, localhost, encrypted",
    "require, none, 127.0.0.1, encrypted",
    "require, wrong, localhost, not trusted",
    "verify-ca, right, 127.0.0.1, encrypted",
    "verify-ca, wrong, localhost, not trusted",
    "verify-ca, missing, localhost, cannot be read",
    "verify-ca, garbage, localhost, ssl_root_cert",
    "verify-full, right, localhost, encrypted",
    "verify-full, right, 127.0.0.1, another host name",
    "verify-full, wrong, localhost, not trusted",
    "verify-full, none, localhost, not trusted"
  })
  void againstServerWithTls(String mode, String authority, String host, String outcome) {
    assertThat(outcome(withTls, mode, authority, host)).contains(outcome);
  }

  @ParameterizedTest
  @CsvSource({
    "disable, plain",
    "allow, plain",
    "prefer, plain",
    "require, 'does not offer SSL, and ssl_mode is require'",
    "verify-ca, does not offer SSL",
    "verify-full, does not offer SSL"
  })
  void againstServerWithoutTls(String mode, String outcome) {
    assertThat(outcome(withoutTls, mode, "none", "localhost")).contains(outcome);
  }

  /** Here, because closing a TLS socket would wait for the blocked writer. */
  @Test
  void queryTimeoutEndsCopyOverTlsWhenTheNetworkHangs() throws Exception {
    try (FreezableProxy relay = new FreezableProxy(server.port());
        TestReplica replica = new TestReplica(withTls, "t id")) {
      PostgresTarget target =
          replica.acquire(
              TestSettingsBuilder.settings(
                  withTls,
                  s -> {
                    s.port = relay.port();
                    s.sslMode = "require";
                    s.queryTimeout = Duration.ofSeconds(1);
                  }));
      Batch large = replica.load("t", "{'id':1,'v':'" + "x".repeat(16 << 20) + "'}");
      relay.freezeAfter(100_000);

      TestReplica.assertFails(
          () -> PlainTargetWrites.load(target, List.of(large)),
          EspelhoException.Kind.TRANSIENT,
          "query_timeout_seconds");
    }
  }

  private static String outcome(TestDatabase database, String mode, String authority, String host) {
    PostgresSettings settings =
        TestSettingsBuilder.settings(
            database,
            s -> {
              s.host = host;
              s.sslMode = mode;
              s.sslRootCert =
                  switch (authority) {
                    case "right" -> server.certificate().toString();
                    case "wrong" -> otherAuthority.toString();
                    case "missing" -> otherAuthority + ".missing";
                    case "garbage" -> server.logFile().toString();
                    default -> null;
                  };
            });
    try (PostgresSession session = new SessionFactory(settings).open("test")) {
      return session.queryOne(
          "select ssl from pg_stat_ssl where pid = pg_backend_pid()",
          row -> row.getBoolean(1) ? "encrypted" : "plain");
    } catch (SQLException e) {
      throw new AssertionError(e);
    } catch (EspelhoException e) {
      assertThat(e.kind()).as(e.getMessage()).isEqualTo(EspelhoException.Kind.MISCONFIGURED);
      return e.getMessage();
    }
  }
}
