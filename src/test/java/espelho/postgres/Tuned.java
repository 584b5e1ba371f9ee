package espelho.postgres;

import espelho.config.PostgresSettings;
import espelho.config.Setting;
import espelho.lab.postgres.PostgresServer;
import espelho.lab.postgres.TestDatabase;
import java.time.Duration;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A database's settings, with some of them changed. */
final class Tuned {
  String host;
  int port;
  String database;
  String password;
  String sslMode = "disable";
  @Nullable String sslRootCert;
  Map<String, Setting> properties = Map.of();
  int batchRows = 10_000;
  Duration queryTimeout = Duration.ofSeconds(20);
  int maxConnections = 4;

  private Tuned(TestDatabase base) {
    host = PostgresServer.HOST;
    port = base.port();
    database = base.name();
    password = base.password();
  }

  static PostgresSettings settings(TestDatabase base, Consumer<Tuned> change) {
    Tuned tuned = new Tuned(base);
    change.accept(tuned);
    return new PostgresSettings(
        tuned.host,
        tuned.port,
        tuned.database,
        new Setting(base.user()),
        new Setting(tuned.password),
        tuned.sslMode,
        tuned.sslRootCert,
        tuned.properties,
        "public",
        tuned.batchRows,
        Duration.ofSeconds(10),
        tuned.queryTimeout,
        tuned.maxConnections,
        "espelho",
        PostgresSettings.CommitRecordMode.AUTO);
  }
}
