package espelho.pipeline.source.kafka;

import espelho.config.KafkaEncoding;
import espelho.config.SecretText;
import espelho.config.yaml.ConnectionSection;
import espelho.config.yaml.YamlSection;
import espelho.config.yaml.YamlValue;
import espelho.connector.kafka.SchemaRegistryClient;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.List;
import java.util.Map;

/** Reads a Kafka source's {@code encoding}, and the {@code schema_registry} with it. */
final class EncodingSection {
  private EncodingSection() {}

  static KafkaEncoding read(YamlSection source) {
    YamlValue written = source.optional("encoding");
    String encoding =
        written.choice("json", "avro", "mixed").orElse(written.isPresent() ? "" : "json");
    if (encoding.equals("avro") || encoding.equals("mixed")) {
      YamlSection registry = source.required("schema_registry").section("under schema_registry");
      return new KafkaEncoding.Avro(registry(registry), encoding.equals("mixed"));
    }
    YamlValue unused = source.optional("schema_registry");
    if (unused.isPresent() && !encoding.isEmpty()) {
      unused.problem("has no effect with encoding json.", "Set encoding: avro, or remove it.");
    }
    return KafkaEncoding.JSON;
  }

  private static KafkaEncoding.SchemaRegistry registry(YamlSection section) {
    YamlValue user =
        section.optional("password").isPresent()
            ? section.required("user")
            : section.optional("user");
    Map<String, SecretText> properties = ConnectionSection.properties(section, Map.of());
    section
        .optional("properties")
        .entries()
        .forEach(
            (name, value) -> {
              if (!SchemaRegistryClient.PROPERTIES.contains(name)) {
                value.problem(
                    "is not a property of schema_registry.",
                    "Use one of " + String.join(", ", SchemaRegistryClient.PROPERTIES) + ".");
              }
            });
    return new KafkaEncoding.SchemaRegistry(
        urls(section.required("url")),
        user.secretText().orElse(new SecretText("")),
        ConnectionSection.password(section),
        properties);
  }

  private static List<String> urls(YamlValue value) {
    List<String> urls = value.notEmpty().names();
    if (urls.stream().anyMatch(url -> url.contains("@"))) {
      value.problem(
          "holds a login, which messages would show.", "Give it under user and password.");
    } else if (!urls.stream().allMatch(EncodingSection::isBaseUrl)) {
      value.problem("is not valid.", "Give the registry's address, as in https://registry:8081.");
    }
    return urls.stream().map(url -> url.replaceAll("/++$", "")).toList();
  }

  private static boolean isBaseUrl(String text) {
    try {
      // Not getHost, which is null for the underscores that container names often have.
      URI url = new URI(text);
      return text.matches("(?i)https?://[^/:].*")
          && url.getPort() <= 0xffff
          && url.getRawQuery() == null
          && url.getRawFragment() == null;
    } catch (URISyntaxException e) {
      return false;
    }
  }
}
