package espelho.config.yaml;

import espelho.config.KafkaSourceSettings;
import espelho.config.QuerySourceSettings;
import espelho.config.SourceSettings;
import espelho.config.SqlServerSettings;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;

/** Reads {@code source}, whose keys depend on its type. */
final class SourceSection {
  static final Pattern TOPIC = Pattern.compile("[A-Za-z0-9._-]{1,249}");
  private static final Pattern BROKER = Pattern.compile("\\S+:\\d{1,5}");

  private static final Map<String, String> OWNED_BY_SQL_SERVER_SOURCE =
      Map.of(
          "user", ConnectionSection.useSetting("user"),
          "username", ConnectionSection.useSetting("user"),
          "password", ConnectionSection.useSetting("password"),
          "servername", ConnectionSection.useSetting("host"),
          "portnumber", ConnectionSection.useSetting("port"),
          "database", ConnectionSection.useSetting("database"),
          "databasename", ConnectionSection.useSetting("database"));

  private static final String OFFSETS = "Remove it: the job keeps its own offsets.";
  private static final String DECODING = "Remove it: the job decodes messages itself.";
  private static final Map<String, String> OWNED_BY_KAFKA_SOURCE =
      Map.of(
          "bootstrap.servers", ConnectionSection.useSetting("bootstrap_servers"),
          "group.id", "Remove it: the group id is made from name and group_id_suffix.",
          "group.instance.id", OFFSETS,
          "enable.auto.commit", OFFSETS,
          "auto.offset.reset", OFFSETS,
          "key.deserializer", DECODING,
          "value.deserializer", DECODING,
          "isolation.level", "Remove it: only committed messages are replicated.",
          "allow.auto.create.topics", "Remove it: the job creates no topic.");

  private SourceSection() {}

  /** Empty if the type is missing or unknown. */
  static Optional<SourceSettings> read(YamlSection source) {
    Optional<String> type = source.required("type").choice("sqlserver_cdc", "kafka", "query");
    if (type.isEmpty()) {
      source.tolerate(anyKey -> true);
    }
    return type.map(
        name ->
            switch (name) {
              case "kafka" -> kafka(source);
              case "query" -> QuerySourceSettings.read(source);
              default -> sqlServer(source);
            });
  }

  private static SourceSettings sqlServer(YamlSection source) {
    return new SqlServerSettings(
        ConnectionSection.host(source),
        ConnectionSection.port(source, 1433),
        source.required("database").text().orElse(""),
        ConnectionSection.user(source),
        ConnectionSection.password(source),
        ConnectionSection.properties(source, OWNED_BY_SQL_SERVER_SOURCE),
        source.optional("chunk_rows").integer(1, 10_000_000).orElse(20_000),
        (long) source.optional("max_transaction_mb").integer(1, 65_536).orElse(128) << 20);
  }

  private static SourceSettings kafka(YamlSection source) {
    String brokers = brokers(source);
    List<String> topics =
        all(source.required("topics"), TOPIC, "A topic's name has letters, digits, ., - and _.");
    return new KafkaSourceSettings(
        brokers,
        topics,
        ConnectionSection.properties(source, OWNED_BY_KAFKA_SOURCE),
        FormatSection.read(source));
  }

  static String brokers(YamlSection section) {
    return String.join(
        ",", all(section.required("bootstrap_servers"), BROKER, "Give each broker as host:port."));
  }

  private static List<String> all(YamlValue value, Pattern form, String remedy) {
    List<String> names = value.notEmpty().names();
    if (!names.stream().allMatch(form.asMatchPredicate())) {
      value.problem("has an entry that is not valid.", remedy);
    }
    return names;
  }
}
