package espelho.connector.sqlserver;

import espelho.config.SqlServerSettings;
import espelho.model.SourceColumn;
import espelho.model.TableName;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A lazily opened auto-commit connection to SQL Server. One thread at a time runs statements; any
 * thread may {@link #close} it, which aborts a running statement.
 */
public final class SqlServerSession implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(SqlServerSession.class);

  /** Maps the current row to a value. */
  public interface RowMapper<T> {
    T map(ResultSet row) throws SQLException;
  }

  /** Handles the current row. */
  public interface RowConsumer {
    void accept(ResultSet row) throws SQLException;
  }

  private final SqlServerSettings settings;
  private final StatementObserver observer;
  private volatile @Nullable Connection connection;
  private volatile boolean closed;

  public SqlServerSession(SqlServerSettings settings) {
    this(settings, StatementObserver.NONE);
  }

  public SqlServerSession(SqlServerSettings settings, StatementObserver observer) {
    this.settings = settings;
    this.observer = observer;
  }

  public SqlServerSettings settings() {
    return settings;
  }

  public static String quote(String name) {
    return "[" + name.replace("]", "]]") + "]";
  }

  public static String quote(TableName table) {
    return quote(table.schema()) + "." + quote(table.name());
  }

  /** The quoted names, separated by commas. */
  public static String quote(List<SourceColumn> columns) {
    return columns.stream().map(column -> quote(column.name())).collect(Collectors.joining(", "));
  }

  static String literal(String text) {
    return "N'" + text.replace("'", "''") + "'";
  }

  /** Starts a streamed query. No other statement may run until the cursor is closed. */
  public ResultCursor open(SourceStatement name, String sql, Object... parameters)
      throws SQLException {
    PreparedStatement statement = connection().prepareStatement(sql);
    try {
      for (int i = 0; i < parameters.length; i++) {
        statement.setObject(i + 1, parameters[i]);
      }
      long start = System.nanoTime();
      return new ResultCursor(
          this, name, statement, answered(name, statement.executeQuery(), start));
    } catch (SQLException e) {
      statement.close();
      throw failure(name, e);
    }
  }

  public void forEach(SourceStatement name, String sql, RowConsumer action, Object... parameters)
      throws SQLException {
    try (ResultCursor cursor = open(name, sql, parameters)) {
      while (cursor.next()) {
        action.accept(cursor.row());
      }
    }
  }

  public <T> List<T> list(
      SourceStatement name, String sql, RowMapper<T> mapper, Object... parameters)
      throws SQLException {
    List<T> rows = new ArrayList<>();
    forEach(name, sql, row -> rows.add(mapper.map(row)), parameters);
    return rows;
  }

  /** Runs statements in one round trip and discards their results. Throws if any fails. */
  public void execute(SourceStatement name, List<String> statements) throws SQLException {
    Connection open = connection();
    try (Statement statement = open.createStatement()) {
      long start = System.nanoTime();
      boolean rows = statement.execute(String.join(";\n", statements));
      while (rows || statement.getUpdateCount() != -1) {
        rows = statement.getMoreResults();
      }
      observer.answered(name, null, Duration.ofNanos(System.nanoTime() - start));
    } catch (SQLException e) {
      throw failure(name, e);
    }
  }

  ResultSet answered(SourceStatement name, ResultSet rows, long startNanos) throws SQLException {
    observer.answered(name, rows.getMetaData(), Duration.ofNanos(System.nanoTime() - startNanos));
    return rows;
  }

  StatementException failure(SourceStatement name, SQLException cause) {
    StatementException failure = new StatementException(name, cause);
    observer.failed(name, failure);
    return failure;
  }

  /** Drops the connection. The next statement opens another. */
  public void disconnect() {
    Connection open = connection;
    connection = null;
    if (open != null) {
      try {
        open.abort(Runnable::run);
      } catch (SQLException e) {
        LOG.debug("A connection to SQL Server did not close cleanly (error {})", e.getErrorCode());
      }
    }
  }

  @Override
  public void close() {
    closed = true;
    disconnect();
  }

  /** Opens the connection if need be. */
  public Connection connection() throws SQLException {
    Connection open = connection;
    if (open == null && !closed) {
      open = SqlServerConnections.open(settings, () -> closed);
      connection = open;
    }
    if (open == null || closed) {
      disconnect();
      throw new SQLException("The source is closing.", "08003");
    }
    return open;
  }
}
