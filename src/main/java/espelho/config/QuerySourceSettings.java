package espelho.config;

import java.time.Duration;
import java.util.Map;
import java.util.function.Function;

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
    Duration queryTimeout,
    AllowedRestrictions allowed)
    implements QueriedSource {
  public static final String TYPE = "query";

  @Override
  public <T> T open(Function<QuerySourceSettings, T> byUrl, Function<SqlServerSettings, T> byHost) {
    return byUrl.apply(this);
  }
}
