package espelho.pipeline.sink.postgres;

import espelho.config.PostgresSettings;
import espelho.config.TargetSettings;
import espelho.config.yaml.ConnectionSection;
import espelho.config.yaml.TargetSection;
import espelho.config.yaml.YamlSection;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** Reads a {@code target} of type {@code postgres}. */
final class PostgresTargetSection implements TargetSection {
  private static final int DAY_SECONDS = 86_400;
  private static final Map<String, String> RESERVED_PROPERTIES =
      Map.of(
          "user", ConnectionSection.useSetting("user"),
          "password", ConnectionSection.useSetting("password"),
          "ssl", ConnectionSection.useSetting("ssl_mode"),
          "sslmode", ConnectionSection.useSetting("ssl_mode"),
          "sslrootcert", ConnectionSection.useSetting("ssl_root_cert"));

  @Override
  public String type() {
    return PostgresSettings.TYPE;
  }

  @Override
  public TargetSettings read(YamlSection target) {

    return new PostgresSettings(
        ConnectionSection.host(target),
        ConnectionSection.port(target, 5432),
        target.required("database").text().orElse(""),
        ConnectionSection.user(target),
        ConnectionSection.password(target),
        target
            .optional("ssl_mode")
            .choice("verify-full", "verify-ca", "require", "prefer", "allow", "disable")
            .orElse("require"),
        target.optional("ssl_root_cert").text().orElse(null),
        ConnectionSection.properties(target, RESERVED_PROPERTIES),
        target.optional("default_schema").text().orElse("public"),
        target.optional("batch_rows").integer(1, 10_000_000).orElse(10_000),
        Duration.ofSeconds(target.optional("flush_seconds").integer(1, DAY_SECONDS).orElse(10)),
        Duration.ofSeconds(
            target.optional("query_timeout_seconds").integer(1, DAY_SECONDS).orElse(300)),
        target.optional("max_connections").integer(1, 1000).orElse(4),
        target.optional("control_schema").text().orElse("espelho"),
        target
            .optional("commit_record")
            .choice(List.of(PostgresSettings.CommitRecordMode.values()))
            .orElse(PostgresSettings.CommitRecordMode.AUTO));
  }
}
