package espelho.config;

import java.util.Map;
import java.util.Optional;

/**
 * A source of type {@code sqlserver_cdc}.
 *
 * @param properties passed to the driver on every connection
 * @param chunkRows {@code chunk_rows}: the rows of one snapshot chunk
 * @param maxTransactionBytes {@code max_transaction_mb}: a larger source transaction is split
 */
public record SqlServerSettings(
    String host,
    int port,
    String database,
    SecretText user,
    SecretText password,
    Map<String, SecretText> properties,
    int chunkRows,
    long maxTransactionBytes,
    AllowedRestrictions allowed)
    implements SourceSettings {
  public static final String TYPE = "sqlserver_cdc";

  /** A port value that makes the driver ask the server for the port of a named instance. */
  public static final int PORT_OF_INSTANCE = 0;

  public SqlServerSettings withLimits(int rowsPerChunk, long transactionBytes) {
    return new SqlServerSettings(
        host, port, database, user, password, properties, rowsPerChunk, transactionBytes, allowed);
  }

  @Override
  public Optional<QueriedSource> queried() {
    return Optional.of(new QueriedSource.BesideStream(this));
  }

  @Override
  public String type() {
    return TYPE;
  }
}
