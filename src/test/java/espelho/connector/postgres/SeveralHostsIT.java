package espelho.connector.postgres;

import static espelho.connector.postgres.TestReplica.assertFails;
import static org.assertj.core.api.Assertions.assertThat;

import espelho.config.PostgresSettings;
import espelho.config.SecretText;
import espelho.connector.postgres.check.PostgresTargetCheck;
import espelho.connector.postgres.session.PostgresSession;
import espelho.connector.postgres.session.SessionFactory;
import espelho.lab.CapturedLog;
import espelho.lab.PortAllocator;
import espelho.lab.postgres.PostgresServer;
import espelho.lab.postgres.TestDatabase;
import espelho.model.CheckFindings;
import espelho.model.EspelhoException.Kind;
import java.io.IOException;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Finding the primary among a real primary, its standby, and hosts that do not answer. */
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class SeveralHostsIT {
  private static final String DDL = "create table t (id int primary key)";

  private static PostgresServer primary;
  private static PostgresServer standby;
  private static TestDatabase database;

  private final int down = PortAllocator.free();

  @BeforeAll
  static void start() {
    primary = PostgresServer.start();
    database = primary.createDatabase("several_hosts", DDL);
    standby = primary.standby();
  }

  @AfterAll
  static void stop() {
    standby.close();
    primary.close();
  }

  @Test
  void thePrimaryIsFoundBehindHostsThatAreSilentDownOrStandbys() throws IOException {
    try (FreezableProxy silent = new FreezableProxy(primary.port())) {
      silent.freezeAfter(0);
      PostgresSettings settings =
          TestSettingsBuilder.settings(
              database,
              s -> {
                s.host = hosts(silent.port(), down, standby.port(), primary.port());
                s.properties = Map.of("connectTimeout", new SecretText("2"));
              });

      assertThat(answeringPort(new SessionFactory(settings))).isEqualTo(primary.port());
    }
  }

  @Test
  void havingNoPrimaryIsTransientAndEachHostIsAccountedFor() {
    assertFails(
        () -> answeringPort(new SessionFactory(settings(standby.port(), down))),
        Kind.TRANSIENT,
        standby.port() + " is a standby",
        down + " cannot be reached");
  }

  @Test
  void aWrongPasswordIsNotHiddenByALaterHostThatIsDown() {
    PostgresSettings settings =
        TestSettingsBuilder.settings(
            database,
            s -> {
              s.host = hosts(primary.port(), down);
              s.password = "secret";
            });

    assertFails(
        () -> answeringPort(new SessionFactory(settings)), Kind.MISCONFIGURED, "target.password");
  }

  @Test
  void theCheckWarnsOfAHostThatIsDownAndAcceptsTwoNamesOfThePrimary() {
    String hosts = hosts(standby.port(), primary.port(), down) + ", localhost";

    CheckFindings findings = check(TestSettingsBuilder.settings(database, s -> s.host = hosts));

    assertThat(findings.problems()).isEmpty();
    assertThat(findings.warnings()).singleElement().asString().contains("failover", ":" + down);
  }

  @Test
  void aHostOfAnotherClusterIsRefused() {
    PostgresServer other = PostgresServer.shared();
    other
        .createDatabase(database.name(), DDL)
        .execute("alter role $ROLE password '" + database.password() + "'");

    assertThat(check(settings(primary.port(), other.port())).problems())
        .singleElement()
        .asString()
        .contains("different PostgreSQL clusters");
  }

  @Test
  void anOldPrimaryThatComesBackIsNotReturnedToAndIsRefusedAtStartUp() {
    try (PostgresServer old = primary.restoredBackup();
        PostgresServer promoted = old.standby();
        CapturedLog log = new CapturedLog("espelho.connector.postgres")) {
      // Without the driver's own memory of hosts that were down.
      PostgresSettings settings =
          TestSettingsBuilder.settings(
              database,
              s -> {
                s.host = hosts(old.port(), promoted.port());
                s.properties = Map.of("hostRecheckSeconds", new SecretText("0"));
              });
      SessionFactory sessions = new SessionFactory(settings);
      assertThat(answeringPort(sessions)).isEqualTo(old.port());
      old.stop();
      database.on(promoted).rows("select pg_promote()");
      assertThat(answeringPort(sessions)).isEqualTo(promoted.port());

      old.restart();

      assertThat(answeringPort(sessions)).isEqualTo(promoted.port());
      assertThat(log.text()).containsOnlyOnce("now PostgreSQL at " + hosts(promoted.port()));
      assertThat(check(settings).problems()).singleElement().asString().contains("both primaries");
    }
  }

  private static int answeringPort(SessionFactory sessions) {
    try (PostgresSession session = sessions.open("test")) {
      return session.address().port();
    }
  }

  private static CheckFindings check(PostgresSettings settings) {
    CheckFindings findings = new CheckFindings();
    PostgresTargetCheck.run(settings, TestReplica.mappings("t id"), findings);
    return findings;
  }

  private static PostgresSettings settings(int... ports) {
    return TestSettingsBuilder.settings(database, s -> s.host = hosts(ports));
  }

  private static String hosts(int... ports) {
    return IntStream.of(ports)
        .mapToObj(port -> PostgresServer.HOST + ":" + port)
        .collect(Collectors.joining(", "));
  }
}
