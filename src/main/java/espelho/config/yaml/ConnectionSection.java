package espelho.config.yaml;

import espelho.config.SecretText;
import espelho.config.ServerAddress;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Reads the connection settings that several types of source and target share. */
public final class ConnectionSection {
  private static final Pattern SECRET_PROPERTY =
      Pattern.compile("(?i)password|secret|jaas\\.config|keystore\\.key|token$");

  private static final Pattern LOGIN_METHOD =
      Pattern.compile("(?i)authentication|accessToken(CallbackClass)?|integratedSecurity");

  private static final Pattern BROKER = Pattern.compile("\\S+:\\d{1,5}");

  /** A valid name of a Kafka topic. */
  public static final Pattern TOPIC = Pattern.compile("[A-Za-z0-9._-]{1,249}");

  private ConnectionSection() {}

  public static String host(YamlSection section) {
    return section
        .required("host")
        .matching(
            ServerAddress.HOST, "a host name or address alone, and the server's port under port")
        .orElse("");
  }

  /** One host or a list, each with an optional port, joined by commas. */
  public static String hosts(YamlSection section) {
    YamlValue value = section.required("host").notEmpty();
    List<String> hosts = value.names();
    if (hosts.stream().anyMatch(host -> ServerAddress.parse(host, 1).isEmpty())) {
      value.problem("is not valid.", "Give host names or addresses, each alone or as host:port.");
    }
    return String.join(", ", hosts);
  }

  public static int port(YamlSection section, int standard) {
    return section.optional("port").integer(1, 65_535).orElse(standard);
  }

  public static String brokers(YamlSection section) {
    YamlValue servers = section.required("bootstrap_servers");
    return String.join(",", servers.namesMatching(BROKER, "Give each broker as host:port."));
  }

  public static SecretText user(YamlSection section) {
    return section.required("user").secretText().orElse(new SecretText(""));
  }

  /**
   * The user of a source that may be SQL Server, where a token or the machine's identity can take
   * its place. What each method needs is checked when it connects.
   *
   * @param url the source's JDBC URL, or empty
   */
  public static SecretText sqlServerUser(YamlSection section, String url) {
    Stream<String> inUrl = Stream.of(url.split(";")).skip(1).map(part -> part.split("=", -1)[0]);
    boolean optional =
        Stream.concat(inUrl, section.optional("properties").entries().keySet().stream())
            .anyMatch(name -> LOGIN_METHOD.matcher(name.strip()).matches());
    return optional
        ? section.optional("user").secretText().orElse(new SecretText(""))
        : user(section);
  }

  public static SecretText password(YamlSection section) {
    return secret(section.optional("password")).orElse(new SecretText(""));
  }

  /** Reads {@code properties}. {@code reserved} has a remedy for each lower-case name refused. */
  public static Map<String, SecretText> properties(
      YamlSection section, Map<String, String> reserved) {
    YamlValue properties = section.optional("properties");
    return Collections.unmodifiableMap(properties.entries(value -> property(value, reserved)));
  }

  private static Optional<SecretText> property(YamlValue value, Map<String, String> reserved) {
    String instead = reserved.get(value.key().toLowerCase(Locale.ROOT));
    if (instead != null) {
      return value.refuse("cannot be set under properties.", instead);
    }
    return isSecret(value.key()) ? secret(value) : value.secretText();
  }

  public static boolean isSecret(String property) {
    return SECRET_PROPERTY.matcher(property).find();
  }

  public static String useSetting(String key) {
    return "Use the section's own " + key + " setting.";
  }

  static Optional<SecretText> secret(YamlValue value) {
    Optional<SecretText> secret = value.secretText();
    if (secret.isPresent() && secret.get().isWrittenInPlace()) {
      value.warning(
          "is written in place, so it will be stored in Flink's job graph.",
          "Use ${env:NAME} or ${file:PATH}.");
    }
    return secret;
  }
}
