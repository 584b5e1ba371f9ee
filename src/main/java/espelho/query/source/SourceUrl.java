package espelho.query.source;

import espelho.config.PostgresSettings;
import espelho.config.QuerySourceSettings;
import espelho.config.SecretText;
import espelho.config.SqlServerSettings;
import espelho.model.EspelhoException;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Properties;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.postgresql.Driver;
import org.postgresql.PGProperty;

/** Parses a query source's JDBC URL into the settings that the streaming job's connectors take. */
public final class SourceUrl {
  public static final String SQL_SERVER = "jdbc:sqlserver://";

  private static final String SQL_SERVER_FORM = "jdbc:sqlserver://HOST:PORT;databaseName=NAME";
  private static final int SQL_SERVER_PORT = 1433;
  private static final Pattern SERVER =
      Pattern.compile("([^;:\\\\]*)(?:\\\\([^;:]+))?(?::(\\d{1,5}))?(?:;|$)");
  private static final Pattern PROPERTY =
      Pattern.compile("[ ;]*+([^=;]++)= *+(?:\\{((?:[^}]++|}})*+)} *+|([^;]*+))(?:;|$)");
  private static final Pattern IN_URL =
      Pattern.compile(
          "\\b(?:source|target)\\.(?:host|port|database|ssl_mode|ssl_root_cert)\\b(?: and (?:source|target)\\.port)?");

  private SourceUrl() {}

  public static SqlServerSettings sqlServer(String url, QuerySourceSettings settings) {
    String rest = url.substring(SQL_SERVER.length()).replaceAll("[ ;]+$", "");
    Matcher server = SERVER.matcher(rest);
    if (!server.lookingAt()) {
      throw malformed(SQL_SERVER_FORM);
    }
    Map<String, String> given = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    given.put("serverName", server.group(1));
    given.compute("instanceName", (name, absent) -> server.group(2));
    given.compute("portNumber", (name, absent) -> server.group(3));
    Matcher property = PROPERTY.matcher(rest);
    for (int at = server.end(); at < rest.length(); at = property.end()) {
      if (!property.region(at, rest.length()).lookingAt()) {
        throw malformed(SQL_SERVER_FORM);
      }
      String braced = property.group(2);
      String value = braced != null ? braced.replace("}}", "}") : property.group(3).strip();
      given.put(property.group(1).strip(), value);
    }
    String host = take(given, "serverName", "server");
    String port = take(given, "portNumber", "port");
    String database = take(given, "databaseName", "database");
    if (host.isEmpty() || database.isEmpty() || !port.matches("\\d{0,5}")) {
      throw malformed(SQL_SERVER_FORM);
    }
    int standardPort =
        given.containsKey("instanceName") ? SqlServerSettings.PORT_OF_INSTANCE : SQL_SERVER_PORT;
    given.putIfAbsent("socketTimeout", Long.toString(settings.queryTimeout().toMillis()));
    return new SqlServerSettings(
        host,
        port.isEmpty() ? standardPort : Integer.parseInt(port),
        database,
        settings.user(),
        settings.password(),
        properties(given, settings),
        settings.chunkRows(),
        0,
        settings.allowed());
  }

  public static PostgresSettings postgres(String url, QuerySourceSettings settings) {
    Properties parsed = Driver.parseURL(url, null);
    if (parsed == null || !url.matches("jdbc:postgresql://[^/,]+/[^?].*")) {
      throw malformed("jdbc:postgresql://HOST:PORT/NAME, with one host");
    }
    Map<String, String> given = new TreeMap<>();
    parsed.stringPropertyNames().forEach(name -> given.put(name, parsed.getProperty(name)));
    Map<String, SecretText> properties = properties(given, settings);
    // The driver fills these in from the local user's configuration files.
    List.of("user", "password", PGProperty.APPLICATION_NAME.getName()).forEach(properties::remove);
    boolean ssl = take(properties, "ssl").filter(value -> !value.equals("false")).isPresent();
    return new PostgresSettings(
        take(properties, PGProperty.PG_HOST.getName()).orElseThrow(),
        Integer.parseInt(take(properties, PGProperty.PG_PORT.getName()).orElseThrow()),
        take(properties, PGProperty.PG_DBNAME.getName()).orElseThrow(),
        settings.user(),
        settings.password(),
        take(properties, "sslmode").orElse(ssl ? "verify-full" : "prefer"),
        take(properties, "sslrootcert").orElse(null),
        properties,
        "",
        0,
        Duration.ZERO,
        settings.queryTimeout(),
        1,
        "",
        PostgresSettings.CommitRecordMode.OFF,
        false,
        PostgresSettings.ApplyMode.ATOMIC);
  }

  /** Rewrites the setting names in a connector's error message to those of a query source. */
  public static EspelhoException withQuerySettingNames(EspelhoException failure) {
    String message =
        IN_URL
            .matcher(String.valueOf(failure.getMessage()))
            .replaceAll("source.url")
            .replaceAll("\\btarget\\.(?=[a-z])", "source.")
            .replace("ssl_mode", "sslmode");
    return new EspelhoException(failure.kind(), message);
  }

  private static Map<String, SecretText> properties(
      Map<String, String> inUrl, QuerySourceSettings settings) {
    Map<String, SecretText> properties = new LinkedHashMap<>();
    inUrl.forEach((name, value) -> properties.put(name, new SecretText(value)));
    properties.putAll(settings.properties());
    return properties;
  }

  private static Optional<String> take(Map<String, SecretText> properties, String name) {
    return Optional.ofNullable(properties.remove(name)).map(SecretText::resolve);
  }

  private static String take(Map<String, String> given, String name, String alias) {
    String aliased = Objects.requireNonNullElse(given.remove(alias), "");
    String value = Objects.requireNonNullElse(given.remove(name), "");
    return aliased.isEmpty() ? value : aliased;
  }

  private static EspelhoException malformed(String form) {
    return new EspelhoException(
        EspelhoException.Kind.MISCONFIGURED,
        "source.url is not complete, or cannot be read. Write it as " + form + ".");
  }
}
