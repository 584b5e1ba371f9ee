package espelho.connector.postgres.session;

import espelho.config.ServerAddress;
import espelho.model.Batch;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyIn;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One connection, used by one thread at a time, with a deadline on every call. Its exceptions may
 * quote row values, so pass them through {@link PostgresErrors} before logging or rethrowing.
 */
public final class PostgresSession implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(PostgresSession.class);

  /** Lets the server's statement timeout fire before the deadline, sparing the connection. */
  private static final Duration GRACE = Duration.ofSeconds(1);

  private static final byte[] COPY_HEADER =
      "PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0".getBytes(StandardCharsets.ISO_8859_1);
  private static final byte[] COPY_TRAILER = {-1, -1};

  /** COPY data is sent in pieces, so that the server works on one while the next is in transit. */
  private static final int COPY_MESSAGE_BYTES = 256 * 1024;

  /** Work that uses the database. */
  public interface Work<T> {
    T run() throws SQLException;
  }

  /** Work without a result. */
  public interface Action {
    void run() throws SQLException;

    default Work<Boolean> asWork() {
      return () -> {
        run();
        return true;
      };
    }
  }

  /** Reads the current row of a result. */
  public interface RowReader<T> {
    T read(ResultSet row) throws SQLException;
  }

  /** What to do instead of work whose data the server rejected. */
  public interface Fallback<T> {
    T run(SQLException rejection) throws SQLException;
  }

  private final Connection connection;
  private final AbortableSocket socket;
  private final ServerAddress address;
  private final Duration limit;

  PostgresSession(
      Connection connection, AbortableSocket socket, ServerAddress address, Duration queryTimeout) {
    this.address = address;
    this.connection = connection;
    this.socket = socket;
    this.limit = queryTimeout.plus(GRACE);
  }

  public <T> List<T> query(String sql, RowReader<T> reader, Object... parameters)
      throws SQLException {
    return socket.withDeadline(
        limit,
        () -> {
          try (PreparedStatement statement = connection.prepareStatement(sql)) {
            bind(statement, parameters);
            List<T> rows = new ArrayList<>();
            try (ResultSet result = statement.executeQuery()) {
              while (result.next()) {
                rows.add(reader.read(result));
              }
            }
            return rows;
          }
        });
  }

  public <T> T queryOne(String sql, RowReader<T> reader, Object... parameters) throws SQLException {
    return query(sql, reader, parameters).get(0);
  }

  /** Reads a key and a value from each row. */
  public <K, V> Map<K, V> queryMap(
      String sql, RowReader<K> key, RowReader<V> value, Object... parameters) throws SQLException {
    return query(sql, row -> Map.entry(key.read(row), value.read(row)), parameters).stream()
        .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue, (first, later) -> first));
  }

  /** Counts the rows of a FROM clause, which may end with a WHERE clause. */
  public long count(String from, Object... parameters) throws SQLException {
    return queryOne("select pg_catalog.count(*) from " + from, row -> row.getLong(1), parameters);
  }

  /** Whether a FROM clause, which may end with a WHERE clause, has any row. */
  public boolean exists(String from, Object... parameters) throws SQLException {
    return queryOne(
        "select exists (select from " + from + ")", row -> row.getBoolean(1), parameters);
  }

  /** Runs any statement, and returns how many rows it wrote or selected. */
  public long execute(String sql, Object... parameters) throws SQLException {
    return socket.withDeadline(
        limit,
        () -> {
          try (PreparedStatement statement = connection.prepareStatement(sql)) {
            bind(statement, parameters);
            return statement.execute() ? countResult(statement) : statement.getLargeUpdateCount();
          }
        });
  }

  /** Runs statements that select nothing, and returns how many rows they wrote in all. */
  public long executeScript(String sql, Object... parameters) throws SQLException {
    return socket.withDeadline(
        limit,
        () -> {
          try (PreparedStatement statement = connection.prepareStatement(sql)) {
            bind(statement, parameters);
            long rows = 0;
            for (statement.execute();
                statement.getLargeUpdateCount() >= 0;
                statement.getMoreResults()) {
              rows += statement.getLargeUpdateCount();
            }
            return rows;
          }
        });
  }

  /** The statement for {@link #copy}, given the quoted table and column list. */
  public static String copyStatement(String table, String columns) {
    return "copy %s (%s) from stdin (format binary)".formatted(table, columns);
  }

  /** Runs a binary {@code COPY FROM STDIN} of {@link Batch#tuples()}. */
  public long copy(String sql, byte[] tuples) throws SQLException {
    return socket.withDeadline(
        limit,
        () -> {
          CopyIn copy = connection.unwrap(PGConnection.class).getCopyAPI().copyIn(sql);
          try {
            copy.writeToCopy(COPY_HEADER, 0, COPY_HEADER.length);
            for (int at = 0; at < tuples.length; at += COPY_MESSAGE_BYTES) {
              copy.writeToCopy(tuples, at, Math.min(COPY_MESSAGE_BYTES, tuples.length - at));
            }
            copy.writeToCopy(COPY_TRAILER, 0, COPY_TRAILER.length);
            return copy.endCopy();
          } catch (SQLException e) {
            if (copy.isActive()) {
              // The driver would make every later call wait for this COPY to end.
              socket.abort();
            }
            throw e;
          }
        });
  }

  /** Commits the work, or rolls it back if it fails. It continues a transaction that is open. */
  public <T> T transaction(Work<T> work) throws SQLException {
    return uncommitted(
        () -> {
          T result = work.run();
          commit();
          return result;
        });
  }

  /** Runs the work in a transaction that stays open, or is rolled back if the work fails. */
  public <T> T uncommitted(Work<T> work) throws SQLException {
    if (socket.isAborted()) {
      throw new SQLException("The connection is closed", PostgresErrors.CONNECTION_LOST);
    }
    connection.setAutoCommit(false);
    try {
      return work.run();
    } catch (SQLException | RuntimeException | Error e) {
      rollBack();
      throw e;
    }
  }

  public void commit() throws SQLException {
    Action commit =
        () -> {
          connection.commit();
          connection.setAutoCommit(true);
        };
    socket.withDeadline(limit, commit.asWork());
  }

  /** Never fails: if the server does not answer, the connection is cut. */
  public void rollBack() {
    runOrAbort(
        limit,
        () -> {
          connection.rollback();
          connection.setAutoCommit(true);
        });
  }

  /** As {@link #transaction}, for work without a result. */
  public void inTransaction(Action action) throws SQLException {
    transaction(action.asWork());
  }

  /**
   * Runs the work under a savepoint. If the server rejects its data, rolls back to the savepoint
   * and runs the fallback, so that the transaction can go on. Other errors are thrown.
   */
  public <T> T savepoint(Work<T> work, Fallback<T> fallback) throws SQLException {
    return savepoint(work, PostgresErrors::isDataError, fallback);
  }

  /** As {@link #savepoint(Work, Fallback)}, for the errors that pass this test. */
  public <T> T savepoint(Work<T> work, Predicate<SQLException> handled, Fallback<T> fallback)
      throws SQLException {
    execute("savepoint attempt");
    try {
      T result = work.run();
      execute("release attempt");
      return result;
    } catch (SQLException e) {
      if (!handled.test(e)) {
        throw e;
      }
      execute("rollback to attempt; release attempt");
      return fallback.run(e);
    }
  }

  /** Which of the settings' hosts answered. */
  public ServerAddress address() {
    return address;
  }

  /** The connected role, unquoted. */
  public String role() throws SQLException {
    return queryOne("select current_user", row -> row.getString(1));
  }

  /** Cuts the connection, which fails any call in progress. Any thread may call it. */
  public void abort() {
    socket.abort();
  }

  /** The raw connection, for streaming a result. Calls on it have no deadline. */
  public Connection connection() {
    return connection;
  }

  public int majorVersion() throws SQLException {
    return connection.getMetaData().getDatabaseMajorVersion();
  }

  /** The id of the server process that runs the next statement. */
  public int backendPid() throws SQLException {
    return queryOne("select pg_catalog.pg_backend_pid()", row -> row.getInt(1));
  }

  /** The process id that the server, or a proxy, announced at connection time. */
  int announcedBackendPid() throws SQLException {
    return connection.unwrap(PGConnection.class).getBackendPID();
  }

  @Override
  public void close() {
    runOrAbort(GRACE, connection::close);
    socket.abort();
    try {
      // Until it is closed, the driver keeps a thread alive, and with it a finished job's classes.
      connection.close();
    } catch (SQLException e) {
      LOG.debug("A cut connection closed with SQLSTATE {}.", e.getSQLState());
    }
  }

  /** If a rollback or close fails, aborting the socket has the same effect on the server. */
  private void runOrAbort(Duration within, Action action) {
    try {
      if (!socket.isAborted()) {
        socket.withDeadline(within, action.asWork());
      }
    } catch (SQLException e) {
      LOG.debug("Dropping a connection after SQLSTATE {}.", e.getSQLState());
      socket.abort();
    }
  }

  private static long countResult(Statement statement) throws SQLException {
    long rows = 0;
    try (ResultSet result = statement.getResultSet()) {
      while (result.next()) {
        rows++;
      }
    }
    return rows;
  }

  private static void bind(PreparedStatement statement, Object[] parameters) throws SQLException {
    for (int i = 0; i < parameters.length; i++) {
      statement.setObject(i + 1, parameters[i]);
    }
  }
}
