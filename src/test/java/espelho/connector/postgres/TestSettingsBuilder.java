package espelho.connector.postgres;

import espelho.config.PostgresSettings;
import espelho.config.SecretText;
import espelho.lab.postgres.PostgresServer;
import espelho.lab.postgres.TestDatabase;
import java.time.Duration;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A database's settings, with some of them changed. */
final class TestSettingsBuilder {
  String host;
  int port;
  String database;
  String password;
  String sslMode = "disable";
  @Nullable String sslRootCert;
  Map<String, SecretText> properties = Map.of();
  int batchRows = 10_000;
  Duration queryTimeout = Duration.ofSeconds(20);
  int maxConnections = 4;
  boolean rebuildIndexes;
  PostgresSettings.ApplyMode apply = PostgresSettings.ApplyMode.ATOMIC;

  private TestSettingsBuilder(TestDatabase base) {
    host = PostgresServer.HOST;
    port = base.port();
    database = base.name();
    password = base.password();
  }

  static PostgresSettings settings(TestDatabase base, Consumer<TestSettingsBuilder> change) {
    TestSettingsBuilder tuned = new TestSettingsBuilder(base);
    change.accept(tuned);
    return new PostgresSettings(
        tuned.host,
        tuned.port,
        tuned.database,
        new SecretText(base.user()),
        new SecretText(tuned.password),
        tuned.sslMode,
        tuned.sslRootCert,
        tuned.properties,
        "public",
        tuned.batchRows,
        Duration.ofSeconds(10),
        tuned.queryTimeout,
        tuned.maxConnections,
        "espelho",
        PostgresSettings.CommitRecordMode.AUTO,
        tuned.rebuildIndexes,
        tuned.apply);
  }
}
