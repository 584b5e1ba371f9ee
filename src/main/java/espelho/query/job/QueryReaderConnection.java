package espelho.query.job;

import espelho.model.EspelhoException;
import espelho.query.source.QuerySource;
import espelho.query.source.SqlCondition;
import java.sql.Connection;
import java.sql.SQLException;
import org.apache.flink.connector.jdbc.datasource.connections.JdbcConnectionProvider;
import org.jspecify.annotations.Nullable;

/** One reader's connection to the source. Its secrets are resolved on the task manager. */
final class QueryReaderConnection implements JdbcConnectionProvider {
  private static final long serialVersionUID = 1L;

  private final ExtractionPlan plan;
  private transient @Nullable QuerySource source;
  private transient @Nullable Connection connection;
  private boolean snapshot;
  private boolean closed;

  QueryReaderConnection(ExtractionPlan plan) {
    this.plan = plan;
  }

  synchronized QuerySource querySource() {
    if (closed) {
      throw new EspelhoException(EspelhoException.Kind.TRANSIENT, "The job is ending.");
    }
    if (source == null) {
      source = QuerySource.of(plan.source());
    }
    return source;
  }

  /** Prepares the connection to read one of this read's ranges. */
  Connection prepare(TableRead read, SqlCondition range) throws SQLException {
    snapshot = read.snapshot();
    Connection joined = getOrEstablishConnection();
    querySource().lockTables(read.select(), range);
    return joined;
  }

  @Override
  public @Nullable Connection getConnection() {
    return connection;
  }

  @Override
  public boolean isConnectionValid() throws SQLException {
    return connection != null && !connection.isClosed();
  }

  @Override
  public Connection getOrEstablishConnection() throws SQLException {
    Connection joined = querySource().joinSnapshot(plan.snapshotId(), snapshot);
    connection = joined;
    return joined;
  }

  @Override
  public Connection reestablishConnection() throws SQLException {
    closeConnection();
    return getOrEstablishConnection();
  }

  @Override
  public synchronized void closeConnection() {
    if (source != null) {
      source.close();
      source = null;
    }
  }

  /** Closes the connection permanently. Any thread may call it. */
  synchronized void shutDown() {
    closed = true;
    closeConnection();
  }
}
