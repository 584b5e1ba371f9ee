package espelho.config;

import espelho.model.EspelhoException;
import espelho.model.TableName;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A target of type {@code postgres}.
 *
 * @param host one host, or several separated by commas; see {@link #addresses}
 * @param port the port of each host that names none
 * @param sslMode PostgreSQL's name for it, such as {@code verify-full}
 * @param sslRootCert {@code ssl_root_cert}: a file of trusted certificates
 * @param properties passed to the driver on every connection
 * @param rebuildIndexes whether a truncating load drops secondary indexes, and builds them after it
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
    CommitRecordMode commitRecord,
    boolean rebuildIndexes,
    ApplyMode apply)
    implements TargetSettings {
  public static final String TYPE = "postgres";

  /** The values of {@code commit_record}. */
  public enum CommitRecordMode {
    /** Kept if the role can create or write its tables. */
    AUTO,
    REQUIRED,
    OFF
  }

  /** The values of {@code apply}. */
  public enum ApplyMode {
    /** A commit's changes are one transaction. */
    ATOMIC,
    /** A large commit may be split into one transaction for each connection. */
    PARALLEL
  }

  public PostgresSettings withMaxConnections(int connections) {
    return new PostgresSettings(
        host,
        port,
        database,
        user,
        password,
        sslMode,
        sslRootCert,
        properties,
        defaultSchema,
        batchRows,
        flushInterval,
        queryTimeout,
        connections,
        controlSchema,
        commitRecord,
        rebuildIndexes,
        apply);
  }

  /** The servers among which to find the primary, in the file's order. */
  public List<ServerAddress> addresses() {
    return Stream.of(host.split(",", -1))
        .map(
            entry ->
                ServerAddress.parse(entry.strip(), port)
                    .orElseThrow(
                        () ->
                            new EspelhoException(
                                EspelhoException.Kind.MISCONFIGURED,
                                "target.host is not a host name or an address. Write the name alone, with no URL around it.")))
        .distinct()
        .toList();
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
