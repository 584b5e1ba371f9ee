package espelho.config;

import espelho.config.yaml.ConnectionSection;
import espelho.config.yaml.YamlSection;
import espelho.config.yaml.YamlValue;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * A source of type {@code query}.
 *
 * @param url a JDBC URL of SQL Server or PostgreSQL
 * @param properties passed to the driver on every connection
 * @param chunkRows {@code chunk_rows}: a read of fewer rows is not split
 * @param queryTimeout {@code query_timeout_seconds}: the longest wait for an answer
 */
public record QuerySourceSettings(
    SecretText url,
    SecretText user,
    SecretText password,
    Map<String, SecretText> properties,
    int chunkRows,
    Duration queryTimeout)
    implements SourceSettings {
  public static final String TYPE = "query";

  private static final Pattern URL = Pattern.compile("jdbc:(sqlserver://|postgresql:).*");
  private static final Pattern CREDENTIAL =
      Pattern.compile("(?i)[?&;] *(user(name)?|password) *=|//[^/;?]*@");
  private static final String IN_URL = "Put it in url.";
  private static final Map<String, String> OWNED =
      Map.of(
          "user",
          ConnectionSection.useSetting("user"),
          "username",
          ConnectionSection.useSetting("user"),
          "password",
          ConnectionSection.useSetting("password"),
          "servername",
          IN_URL,
          "portnumber",
          IN_URL,
          "database",
          IN_URL,
          "databasename",
          IN_URL);

  public static QuerySourceSettings read(YamlSection source) {
    YamlValue written = source.required("url");
    Optional<SecretText> url = written.setting();
    url.map(SecretText::resolve)
        .map(String::strip)
        .ifPresent(
            text -> {
              if (!URL.matcher(text).matches()) {
                written.problem(
                    "is not a JDBC URL of SQL Server or PostgreSQL.",
                    "Write jdbc:sqlserver://HOST:PORT;databaseName=NAME or jdbc:postgresql://HOST:PORT/NAME.");
              } else if (CREDENTIAL.matcher(text).find()) {
                written.problem(
                    "holds a user name or password.",
                    "Use the section's own user and password settings.");
              }
            });
    return new QuerySourceSettings(
        url.orElse(new SecretText("")),
        ConnectionSection.user(source),
        ConnectionSection.password(source),
        ConnectionSection.properties(source, OWNED),
        source.optional("chunk_rows").integer(1, 1_000_000_000).orElse(200_000),
        Duration.ofSeconds(
            source.optional("query_timeout_seconds").integer(1, 86_400).orElse(1800)));
  }

  @Override
  public String type() {
    return TYPE;
  }

  @Override
  public boolean hasChangeLog() {
    return false;
  }
}
