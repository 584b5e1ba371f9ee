package espelho.connector.sqlserver;

import com.microsoft.sqlserver.jdbc.SQLServerDriver;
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
import java.util.Map;
import java.util.Properties;
import java.util.TreeMap;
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

  static {
    // Registered in DriverManager, the driver would leak a finished job's class loader in a session
    // cluster.
    if (SQLServerDriver.class.getClassLoader() != ClassLoader.getSystemClassLoader()) {
      try {
        SQLServerDriver.deregister();
      } catch (SQLException e) {
        throw new IllegalStateException(e);
      }
    }
  }

  /** Maps the current row to a value. */
  public interface RowMapper<T> {
    T map(ResultSet row) throws SQLException;
  }

  /** Handles the current row. */
  public interface RowConsumer {
    void accept(ResultSet row) throws SQLException;
  }

  private final SqlServerSettings settings;
  private volatile @Nullable Connection connection;
  private volatile boolean closed;

  public SqlServerSession(SqlServerSettings settings) {
    this.settings = settings;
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
  public ResultCursor open(String sql, Object... parameters) throws SQLException {
    PreparedStatement statement = connection().prepareStatement(sql);
    try {
      for (int i = 0; i < parameters.length; i++) {
        statement.setObject(i + 1, parameters[i]);
      }
      return new ResultCursor(this, statement, statement.executeQuery());
    } catch (SQLException e) {
      statement.close();
      throw e;
    }
  }

  public void forEach(String sql, RowConsumer action, Object... parameters) throws SQLException {
    try (ResultCursor cursor = open(sql, parameters)) {
      while (cursor.next()) {
        action.accept(cursor.row());
      }
    }
  }

  public <T> List<T> list(String sql, RowMapper<T> mapper, Object... parameters)
      throws SQLException {
    List<T> rows = new ArrayList<>();
    forEach(sql, row -> rows.add(mapper.map(row)), parameters);
    return rows;
  }

  /** Runs statements in one round trip and discards their results. Throws if any fails. */
  public void execute(List<String> statements) throws SQLException {
    try (Statement statement = connection().createStatement()) {
      boolean rows = statement.execute(String.join(";\n", statements));
      while (rows || statement.getUpdateCount() != -1) {
        rows = statement.getMoreResults();
      }
    }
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
      open = new SQLServerDriver().connect("jdbc:sqlserver://", properties());
      connection = open;
    }
    if (open == null || closed) {
      disconnect();
      throw new SQLException("The source is closing.", "08003");
    }
    return open;
  }

  private Properties properties() {
    // The driver ignores the case of property names, so each must reach it only once.
    Map<String, String> chosen = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    chosen.put("applicationName", "Espelho");
    chosen.put("loginTimeout", "10");
    chosen.put("socketTimeout", Long.toString(Duration.ofMinutes(30).toMillis()));
    settings.properties().forEach((name, value) -> chosen.put(name, value.resolve()));
    chosen.put("serverName", settings.host());
    if (settings.port() != SqlServerSettings.PORT_OF_INSTANCE) {
      chosen.put("portNumber", Integer.toString(settings.port()));
    }
    chosen.put("databaseName", settings.database());
    chosen.put("user", settings.user().resolve());
    chosen.put("password", settings.password().resolve());
    // Memory stays bounded only if results stream.
    chosen.put("responseBuffering", "adaptive");
    chosen.put("selectMethod", "direct");
    // Chunk bounds must reach the server unchanged.
    chosen.put("sendStringParametersAsUnicode", "true");
    // A silent reconnection in the middle of a poll could land on a restored database.
    chosen.put("connectRetryCount", "0");
    Properties properties = new Properties();
    properties.putAll(chosen);
    return properties;
  }
}
