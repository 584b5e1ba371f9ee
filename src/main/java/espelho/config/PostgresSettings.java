package espelho.config;

import espelho.model.TableName;
import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A target of type {@code postgres}.
 *
 * @param sslMode PostgreSQL's name for it, such as {@code verify-full}
 * @param sslRootCert {@code ssl_root_cert}: a file of trusted certificates
 * @param properties passed to the driver on every connection
 */
public record PostgresSettings(
    String host,
    int port,
    String database,
    SecretText user,
    SecretText password,
    String sslMode,
    @Nullable String sslRootCert,
    Map<String, SecretText> properties,
    String defaultSchema,
    int batchRows,
    Duration flushInterval,
    Duration queryTimeout,
    int maxConnections,
    String controlSchema,
    CommitRecordMode commitRecord)
    implements TargetSettings {
  public static final String TYPE = "postgres";

  /** The values of {@code commit_record}. */
  public enum CommitRecordMode {
    /** Kept if the role can create or write its tables. */
    AUTO,
    REQUIRED,
    OFF
  }

  @Override
  public String type() {
    return TYPE;
  }

  @Override
  public String defaultSchemaFor(TableName source) {
    return defaultSchema;
  }

  @Override
  public PostgresSettings requirePostgres(String pipeline) {
    return this;
  }
}
